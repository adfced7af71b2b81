#include "trace/code_ranges.h"

struct finishing {
	struct code_table *table;
	bool counts, keeps_all;
	bool is_listing; /* then the flow has found the ranges itself, as only it knows their virtual
			    addresses */
};

/* What ran since the last transfer that is not just code. */
struct pending_work {
	uint32_t instructions, cycles;
	function_id function; /* of that transfer */
};

static ALWAYS_INLINE void pass_on_work(struct transfer *transfer, struct pending_work *work)
{
	transfer->instructions += work->instructions;
	transfer->cycles += work->cycles;
	*work = (struct pending_work){.function = transfer->function};
}

/* Field by field: gcc would build a whole struct on the stack first, and stall reading it back. */
static ALWAYS_INLINE struct transfer *put_code(struct transfer *to, uint64_t time, struct code_range *range,
					       function_id function)
{
	to->time = time;
	to->instructions = to->cycles = 0;
	to->code = range;
	to->function = function;
	to->kind = TRANSFER_CODE;
	to->flags = to->detail = 0;
	return to + 1;
}

/* Moves the transfers that are kept to `to`, and returns their end. Unless all are, a range is held back
 * until the next transfer shows whether it ended in a call. */
static ALWAYS_INLINE struct transfer *finish_segment(struct finishing how, const struct transfer *from,
						     const struct transfer *end, struct transfer *to)
{
	struct pending_work work = {0};
	struct code_range *held = NULL;
	for (uint64_t time = from->time, before; from < end; from++) {
		before = time;
		time = from->time;
		if (from->kind != TRANSFER_CODE) {
			struct transfer control = *from;
			if (held && control.kind != TRANSFER_RETURN)
				to = put_code(to, before, held, work.function);
			held = NULL;
			pass_on_work(&control, &work);
			*to++ = control;
			continue;
		}
		work.instructions += from->instructions;
		work.cycles += from->cycles;
		if (how.is_listing) {
			to = put_code(to, time, from->code, work.function);
			continue;
		}
		bool is_stub = from->first_block->arrival & TO_STUB;
		struct code_count *count =
			code_table_find(how.table, from->first_block, from->instructions, from->detail, 0);
		count->runs += how.counts && !is_stub;
		count->time += how.counts ? time - before : 0;
		if (likely(!how.keeps_all && !is_stub)) {
			held = count->range;
			continue;
		}
		if (held)
			to = put_code(to, before, held, work.function);
		held = NULL;
		to = put_code(to, time, count->range, work.function);
	}
	pass_on_work(to - 1, &work);
	return to;
}

void code_ranges_finish(struct chunk *chunk, struct block_cache *cache, const struct decode_request *request)
{
	const struct finishing fastest = {&cache->code, .counts = true};
	const struct finishing whole = {&cache->code, request->code_counts, true,
					cache->graph->options.lists_code};
	bool keeps_all = !request->code_counts || request->keeps_all_code;
	struct transfer *all = chunk->transfers.at, *to = all;
	vector_each (segment, &chunk->segments) {
		const struct transfer *from = all + segment->first, *end = from + segment->count;
		if (keeps_all) {
			finish_segment(whole, from, end, all + segment->first);
			continue;
		}
		segment->first = (size_t)(to - all);
		to = finish_segment(fastest, from, end, to);
		segment->count = (size_t)(to - all) - segment->first;
	}
	if (!keeps_all)
		chunk->transfers.count = (size_t)(to - all);
}
