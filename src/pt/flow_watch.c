/* The detail that only some outputs want: legs, probes and code. */
#include "pt/flow_steps.h"

void flow_watch(struct flow *flow, const struct block *block, bool branches)
{
	if (flow->chunk->leg_sink)
		add_to_leg(flow, block, branches, LEG_BRANCHES);
	if (flow->finder->graph->options.lists_code)
		emit(flow, TRANSFER_CODE, 0, block->address + flow->bias, block->function)->detail =
			block->mode;
}

void flow_end_leg(struct flow *flow, enum leg_ending ending)
{
	if (flow->chunk->leg_sink && flow->state == FLOW_FOLLOWING)
		add_to_leg(flow, flow->block, true, ending);
}

void flow_probe_if_due(struct flow *flow)
{
	struct chunk *chunk = flow->chunk;
	size_t count = chunk->legs.count, period = chunk->leg_sink->probe_period;
	if (!period || count < flow->next_probe + period || vector_last(&chunk->legs).ending != LEG_BRANCHES)
		return;
	vector_last(&chunk->legs).is_probed = true;
	flow->next_probe = count - count % period;
	flow_note(flow, TRANSFER_PROBE, 0, count - 1);
}
