#include "sample/stack_quality.h"

#include "base/text.h"

static const double least_percent = 1;

void stack_quality_count(struct stack_quality *quality, const struct backtrace *backtrace, uint64_t weight)
{
	quality->whole += weight;
	quality->cut[backtrace->cut] += weight;
	if (backtrace->frameless) {
		vector_extend_to(&quality->frameless, backtrace->frameless->index + 1);
		quality->frameless.at[backtrace->frameless->index] += weight;
	}
}

static double percent_of(const struct stack_quality *quality, uint64_t weight)
{
	return quality->whole ? 100 * (double)weight / (double)quality->whole : 0;
}

static void warn_of_cuts(const struct stack_quality *quality, const struct recording_set *set)
{
	static const char for_heap[] =
		"at the runtime's limit on frames; run with MEMPROF_OPTIONS=malloc_context_size=255";
	static const char for_own[] =
		"where perfreel's perfdata ends them; make it with a larger --sample-frames";
	static const char *const advice[CUT_CAUSES] = {
		[CUT_BY_CHAIN_LIMIT] =
			"at the kernel's limit on frames; raise kernel.perf_event_max_stack with sysctl "
			"(and for text, perf script --max-stack)",
		[CUT_BY_STACK_SIZE] =
			"where perf's copy of the stack ends; record with --call-graph dwarf,65528",
		[CUT_BY_LBR_SIZE] =
			"where the LBR is full; try --stitch-lbr, or record with --call-graph fp or dwarf",
		[CUT_BY_MISSING_RULE] =
			"in code that cannot be unwound; give missing programs with --binary FILE or "
			"--symfs DIR, and build with -fasynchronous-unwind-tables (a fiber or a sigaltstack ends so too)",
	};
	for (size_t cause = CUT_NONE + 1; cause < CUT_CAUSES; cause++) {
		double percent = percent_of(quality, quality->cut[cause]);
		bool is_notable = cause == CUT_BY_MISSING_RULE ? percent >= least_percent : percent > 0;
		if (is_notable)
			warnings_add(set->warnings, "truncated_stacks",
				     "%.1f%% of the stacks lie under [truncated], being cut %s",
				     MAX(percent, 0.1),
				     recording_set_heap_profile(set)	    ? for_heap
				     : set->recordings.at[0]->is_own_output ? for_own
									    : advice[cause]);
	}
}

/* With a frame pointer, the frame is found from another register in a function's body than at its entry.
 * Functions that need no stack look the same either way, and have no vote. */
static int vote_for_frame_pointers(struct program *program, const struct symbol *function)
{
	const struct unwind_rule *entry = program_unwind_rule(program, function->start);
	const struct unwind_rule *body =
		program_unwind_rule(program, function->start + (function->end - function->start) / 2);
	if (!entry || !body || entry->frame_address.count != 1 || body->frame_address.count != 1)
		return 0;
	const Dwarf_Op *before = entry->frame_address.operations, *after = body->frame_address.operations;
	return after->number != before->number ? 1 : after->number2 > 2 * before->number2 ? -1 : 0;
}

static bool keeps_frame_pointers(struct program *program)
{
	enum { MOST_VOTES = 256 };
	int votes = 0;
	program_load(program);
	for (size_t i = 0; i < program->symbols.symbols.count;
	     i += program->symbols.symbols.count / MOST_VOTES + 1)
		votes += vote_for_frame_pointers(program, &program->symbols.symbols.at[i]);
	return votes > 0;
}

/* A chain also breaks in a program that has frame pointers, if it was called from one that has none. */
static void warn_of_frame_pointers(const struct stack_quality *quality, const struct recording_set *set)
{
	AUTO_BUFFER struct buffer list = {0};
	for (size_t i = 0; i < quality->frameless.count; i++) {
		double percent = percent_of(quality, quality->frameless.at[i]);
		struct program *program = set->programs->all.at[i];
		if (percent >= least_percent)
			buffer_printf(&list,
				      keeps_frame_pointers(program)
					      ? "%sother code that calls %s back (%.1f%%)"
					      : "%s%s (%.1f%%)",
				      list.count ? ", " : "", program->name, percent);
	}
	if (list.count)
		warnings_add(
			set->warnings, "no_frame_pointers",
			"samples have no callers, for lack of frame pointers, in %s; build with -fno-omit-frame-pointer%s",
			buffer_text(&list),
			recording_set_heap_profile(set) ? "" : ", or use perf record --call-graph dwarf");
}

void stack_quality_warn(const struct stack_quality *quality, const struct recording_set *set)
{
	warn_of_cuts(quality, set);
	warn_of_frame_pointers(quality, set);
}

void stack_quality_free(struct stack_quality *quality)
{
	vector_free(&quality->frameless);
}
