#include "trace/code_ranges.h"

/* `table` is NULL if the flow has found the ranges itself. */
static void finish_segment(struct code_table *table, struct transfer *transfer, struct transfer *end)
{
	uint32_t instructions = 0;
	for (; transfer < end; transfer++) {
		if (transfer->kind != TRANSFER_CODE) {
			transfer->instructions += instructions;
			instructions = 0;
			continue;
		}
		if (table)
			transfer->code = code_table_find(table, transfer->first_block, transfer->instructions,
							 transfer->detail, 0);
		instructions += transfer->instructions;
		transfer->instructions = transfer->flags = transfer->detail = 0;
	}
	end[-1].instructions += instructions;
}

void code_ranges_finish(struct chunk *chunk, struct block_cache *cache)
{
	vector_each (segment, &chunk->segments) {
		struct transfer *first = chunk->transfers.at + segment->first;
		finish_segment(cache->graph->options.lists_code ? NULL : &cache->code, first,
			       first + segment->count);
	}
}
