/* The detail that only some outputs want: legs, probes, code and inlined functions. */
#include "pt/flow_steps.h"

static void note_inlined(struct flow *flow, const struct block *block)
{
	static const function_id none = FUNCTION_NONE;
	const struct transfer *last = flow_transfer_count(flow) > flow->settled ? flow->next - 1 : NULL;
	const function_id *wanted = block_inlined(block);
	const function_id *shown = !last			    ? NULL
				   : last->kind == TRANSFER_INLINED ? last->inlined
				   : last->kind == TRANSFER_CALL    ? &none
								    : NULL;
	for (size_t i = 0; shown && shown[i] == wanted[i]; i++)
		if (!wanted[i])
			return;
	emit(flow, TRANSFER_INLINED, 0, 0, block->function)->inlined = wanted;
}

void flow_run_watched(struct flow *flow, const struct block *block, unsigned count, bool branches)
{
	if (flow->finder->graph->options.shows_inlined && !(block->arrival & TO_STUB))
		note_inlined(flow, block);
	flow->instructions += count;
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
