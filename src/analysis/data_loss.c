#include "analysis/data_loss.h"

#include "base/text.h"

#include <math.h>

/* The warnings that tell of a loss whose size is unknown. */
static const struct {
	const char *code, *description;
} unmeasured_losses[] = {
	{"partial_trace", "an incomplete trace"},
	{"lost_data", "data that perf reports as lost"},
	{"guessed_branches", "guessed calls and returns"},
	{"unsupported_trace", "a trace that was left out"},
	{"overlapping_samples", "samples that may count twice"},
	{"damaged_input", "a damaged input"},
};

static double percent_lost(uint64_t lost, const struct stats *stats)
{
	/* Which event lost them is not always known, so the rarest is assumed. */
	uint64_t fewest = UINT64_MAX;
	vector_each (count, &stats->samples)
		fewest = *count ? MIN(fewest, *count) : fewest;
	return fewest == UINT64_MAX ? (double)INFINITY : 100 * (double)lost / ((double)lost + (double)fewest);
}

static bool is_mismatched(const struct program *program)
{
	return program->status == PROGRAM_MISMATCH;
}

static bool is_unverified(const struct program *program)
{
	return program->is_unverified;
}

/* The warnings that put the weight of some programs in doubt. */
static const struct {
	const char *code, *description;
	bool (*applies)(const struct program *);
} program_losses[] = {
	{"mismatched_binary", "a mismatched program", is_mismatched},
	{"changed_binary", "a program that may have changed", is_unverified},
	{"missing_debug_info", "missing debug info", program_lacks_debug_info},
};

struct data_loss data_loss_measure(const struct recording_set *set, const struct stats *stats,
				   const struct symbol_resolution *resolution)
{
	AUTO_BUFFER struct buffer list = {0};
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (stats->gaps[cause])
			buffer_printf(&list, ", %s gap%s (%s)", show_count(stats->gaps[cause]).text,
				      plural(stats->gaps[cause]), gap_cause_name(cause));
	for (size_t i = 0; i < COUNT_OF(unmeasured_losses); i++)
		if (warnings_have(set->warnings, unmeasured_losses[i].code))
			buffer_printf(&list, ", %s", unmeasured_losses[i].description);
	double percent = list.count ? (double)INFINITY : 0;

	if (set->lost_samples) {
		buffer_printf(&list, ", %s lost sample%s", show_count(set->lost_samples).text,
			      plural(set->lost_samples));
		percent += percent_lost(set->lost_samples, stats);
	}
	for (size_t i = 0; i < COUNT_OF(program_losses); i++) {
		if (!warnings_have(set->warnings, program_losses[i].code))
			continue;
		buffer_printf(&list, ", %s", program_losses[i].description);
		vector_each (share, &resolution->programs)
			percent += program_losses[i].applies(share->program) ? share->percent : 0;
	}
	return (struct data_loss){list.count ? copy_text(buffer_text(&list) + strlen(", ")) : NULL, percent};
}
