/* The detail that only some outputs want: branch ranges, code and inlined functions. */
#include "trace/flow_steps.h"

static void report_code(struct flow *flow, const struct block *block, bool branches)
{
	if (!continues_code(flow, block))
		emit(flow, TRANSFER_CODE, 0, 0, block->function)->first_block = block;
	flow->next[-1].time = flow->instructions;
	flow->next[-1].detail = branches;
	flow->code_end = branches ? NULL : block_detail(block)->code.at + block->size;
}

static void report_block(struct flow *flow, const struct block *block)
{
	emit(flow, TRANSFER_CODE, 0, 0, block->function)->code = counted_block_of(block)->range;
}

void flow_report_last_block(struct flow *flow, enum transfer_kind kind)
{
	const struct block *last = flow->unreported;
	flow->unreported = NULL;
	if (last && kind != TRANSFER_RETURN)
		report_block(flow, last);
}

/* A hidden stub counts for its caller, which only the stacks know, so it is reported each time. */
static void run_counted(struct flow *flow, const struct block *block, bool branches)
{
	const struct decode_options *options = &flow->cache->graph->options;
	if (block->arrival & TO_STUB)
		flow_report_last_block(flow, TRANSFER_CODE);
	flow->instructions += block->instructions;
	vector_push(&flow->cache->counter.log, log_entry(block, branches));
	if (options->lists_code)
		return;
	if (block->arrival & TO_STUB || options->reports_all)
		report_block(flow, block);
	else
		flow->unreported = block;
}

void flow_run_in_detail(struct flow *flow, const struct block *block, unsigned count, bool branches)
{
	struct block_cache *cache = flow->cache;
	const struct decode_options *options = &cache->graph->options;
	if (options->shows_inlined && changes_inlined(flow, flow->next, block))
		emit(flow, TRANSFER_INLINED, 0, 0, block->function)->inlined = block_detail(block)->inlined;
	if (options->counts_code)
		run_counted(flow,
			    count == block->instructions ? block : block_cache_beginning(cache, block, count),
			    branches);
	else
		flow->instructions += count;
	if (flow->chunk->wants_ranges)
		add_to_range(flow, block, branches, RANGE_ENDS_IN_BRANCH);
	if (options->lists_code)
		emit(flow, TRANSFER_CODE, 0, 0, block->function)->code =
			code_table_find(&cache->code, block, count, branches, flow->bias);
	else if (options->reports_code && !options->counts_code)
		report_code(flow, block, branches);
}

bool flow_may_go_fast(const struct flow *flow)
{
	const struct graph *graph = flow->cache->graph;
	if (graph->options.lists_code)
		return false;
	if (graph->options.shows_inlined)
		return !graph->options.reports_code && !flow->chunk->wants_ranges;
	return !graph->options.reports_code ||
	       (!flow->chunk->wants_ranges && (graph->options.counts_code || !graph->sites.list.count));
}

void flow_end_range(struct flow *flow, enum range_ending ending, enum range_exit exit)
{
	if (!flow->chunk->wants_ranges || flow->state != FLOW_FOLLOWING)
		return;
	add_to_range(flow, flow->block, true, ending);
	vector_last(&flow->chunk->ranges).exit = exit & 3;
}
