#include "analysis/symbol_resolution.h"

static int by_share(const void *left, const void *right)
{
	const struct program_share *a = left, *b = right;
	return a->percent != b->percent ? COMPARE(b->percent, a->percent)
					: COMPARE(a->program->index, b->program->index);
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

struct symbol_resolution symbol_resolution_measure(const struct programs *programs, const struct stats *stats)
{
	AUTO_FREE struct {
		uint64_t all, unresolved;
	} *by_program = allocate_zeroed(programs->all.count, sizeof *by_program);
	uint64_t total = 0, unresolved = 0, unmapped = 0;
	for (function_id id = 0; id < stats->weights.count; id++) {
		const struct program *program = function_get(&programs->functions, id)->program;
		uint64_t weight = stats->weights.at[id];
		total += weight;
		uint64_t nameless = function_is_unresolved(&programs->functions, id) ? weight : 0;
		unresolved += nameless;
		unmapped += id == FUNCTION_UNKNOWN ? weight : 0;
		if (program) {
			by_program[program->index].all += weight;
			by_program[program->index].unresolved += nameless;
		}
	}

	struct symbol_resolution resolution = {.unresolved_percent = percent(unresolved, total),
					       .unmapped_percent = percent(unmapped, total),
					       .truncated_percent = percent(stats->truncated_weight, total)};
	vector_each (program, &programs->all) {
		size_t index = (*program)->index;
		if ((*program)->is_loaded || by_program[index].all)
			vector_push(&resolution.programs,
				    (struct program_share){*program, percent(by_program[index].all, total),
							   percent(by_program[index].unresolved, total)});
	}
	vector_sort(&resolution.programs, by_share);
	return resolution;
}

const char *program_status_name(enum program_status status)
{
	static const char *const names[] = {
		[PROGRAM_MISSING] = "missing",	 [PROGRAM_UNREADABLE] = "unreadable",
		[PROGRAM_MISMATCH] = "mismatch", [PROGRAM_NO_SYMBOLS] = "no-symbols",
		[PROGRAM_FOUND] = "found",
	};
	return names[status];
}
