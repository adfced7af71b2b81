#include "recording/stats.h"

size_t transfers_before_rename(const struct thread *thread, const struct transfer *transfers, size_t count)
{
	uint64_t rename = count ? thread_next_rename(thread, transfers->time) : UINT64_MAX;
	return rename == UINT64_MAX ? count : 1 + count_while(i, count - 1, transfers[i + 1].time < rename);
}

struct transfer_range select_transfers(const struct selection *selection, const struct thread *thread,
				       int32_t cpu, const struct transfer *transfers, size_t count)
{
	if (!selection)
		return (struct transfer_range){0, count};
	if (!count || !selection_has_thread_at(selection, thread, transfers->time) ||
	    (cpu >= 0 && !selection_has_cpu(selection, cpu)))
		return (struct transfer_range){0, 0};
	size_t end = count_while(i, count, transfers[i].time <= selection->to);
	return (struct transfer_range){count_while(i, end, transfers[i].time < selection->from), end};
}

void stats_count_transfers(struct stats *stats, const struct functions *functions,
			   const struct transfer *transfers, size_t count)
{
	vector_extend_to(&stats->weights, functions->count);
	uint64_t *weights = stats->weights.at;
	function_id function = FUNCTION_NONE;
	uint64_t time = 0, instructions = 0, calls = 0, returns = 0;
	for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
		instructions += transfer->instructions;
		calls += transfer->flags & BY_CALL_INSTRUCTION;
		returns += transfer->flags & BY_RETURN_INSTRUCTION;
		weights[function] += transfer->time - time;
		time = transfer->time;
		function ^= (function ^ transfer->function) & (function_id)control_mask(transfer);
	}
	weights[FUNCTION_NONE] = 0; /* before the first transfer, and while tracing was paused */
	stats->instructions += instructions;
	stats->calls += calls / BY_CALL_INSTRUCTION;
	stats->returns += returns / BY_RETURN_INSTRUCTION;
}

/* The transfer that counts the instructions which ran up to `transfers[index]`, or NULL. */
static const struct transfer *counting_transfer(const struct transfer *transfers, size_t index, size_t count)
{
	while (index < count && transfers[index].kind == TRANSFER_CODE)
		index++;
	return index < count ? &transfers[index] : NULL;
}

static uint32_t selected_instructions(const struct selection *selection, const struct transfer *transfers,
				      const struct transfer *transfer)
{
	const struct transfer *before = transfer - 1;
	while (before > transfers && before->kind == TRANSFER_CODE)
		before--;
	return selection_share(selection, before->time, transfer->time, transfer->instructions);
}

void stats_count_edges(struct stats *stats, const struct selection *selection,
		       const struct transfer *transfers, size_t count, struct transfer_range selected)
{
	const struct transfer *first =
		selected.first ? counting_transfer(transfers, selected.first, selected.end) : NULL;
	const struct transfer *past = selected.end ? counting_transfer(transfers, selected.end, count) : NULL;
	if (first)
		stats->instructions -=
			first->instructions - selected_instructions(selection, transfers, first);
	if (past)
		stats->instructions += selected_instructions(selection, transfers, past);
}

void stats_add(struct stats *sum, const struct stats *stats)
{
	sum->instructions += stats->instructions;
	sum->calls += stats->calls;
	sum->returns += stats->returns;
	sum->clamped_times += stats->clamped_times;
	for (size_t cause = 0; cause < GAP_CAUSES; cause++)
		sum->gaps[cause] += stats->gaps[cause];
	for (size_t kind = 0; kind < MARK_KINDS; kind++)
		sum->marks[kind] += stats->marks[kind];
	sum->truncated_weight += stats->truncated_weight;
	vector_extend_to(&sum->samples, stats->samples.count);
	for (size_t event = 0; event < stats->samples.count; event++)
		sum->samples.at[event] += stats->samples.at[event];
	vector_extend_to(&sum->weights, stats->weights.count);
	for (size_t function = 0; function < stats->weights.count; function++)
		sum->weights.at[function] += stats->weights.at[function];
}

void stats_free(struct stats *stats)
{
	vector_free(&stats->samples);
	vector_free(&stats->weights);
}
