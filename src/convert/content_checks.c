#include "convert/content_checks.h"

#include "base/text.h"
#include "convert/pattern_checks.h"

bool check_kind(const struct plan *plan, struct error *error)
{
	const struct options *options = plan->options;
	const struct recording_set *set = plan->set;
	const char *name = set->recordings.at[0]->name, *remedy = "record with perf record -e intel_pt//u";
	if (plan->needs & NEEDS_CODE && !recording_set_has_instructions(set))
		return fail(error,
			    "%s: a listing needs a hardware trace with all its branches, and it has none; %s",
			    name, remedy);
	if (plan->needs & NEEDS_CODE && options->is_quick)
		return fail(error, "%s: a listing needs all branches; leave out --quick", name);
	if (plan->needs & NEEDS_TRACE_SAMPLES && options->is_quick)
		return fail_usage(error, "perfdata needs every branch; leave out --quick");
	if (plan->needs & NEEDS_COVERAGE && hides_anything(&options->hide))
		return fail_usage(
			error,
			"lcov would show what is hidden as never run; leave out --hide, and use lcov --remove");
	if (options->shows_counts && !recording_set_has_trace(set))
		return fail(error, "%s: --slice-counts needs a trace, and it has only samples; %s", name,
			    remedy);
	return true;
}

static bool refuse_selection(const struct passes *passes, const char *name, struct error *error)
{
	enum { MOST_THREADS_NAMED = 6 };
	const struct recording_set *set = passes->plan->set;
	uint64_t start = passes->plan->settings.start_time;
	AUTO_BUFFER struct buffer threads = {0};
	for (size_t i = 0; i < MIN(set->threads.count, MOST_THREADS_NAMED); i++) {
		const struct thread *thread = set->threads.at[i];
		if (thread->tid < 0)
			continue;
		buffer_printf(&threads, "%s%s %d/%d", threads.count ? ", " : "", thread_name(thread),
			      thread->process->pid, thread->tid);
	}
	return fail_empty(
		error,
		"%s: nothing to convert: the selection (--time, --pid, --tid, --comm, --cpu) is empty; the "
		"recording starts at %s and has the threads %s%s%s",
		name, show_time(start).text, buffer_text(&threads),
		set->threads.count > MOST_THREADS_NAMED ? " and more" : "",
		passes->plan->selection.cpus.count ? "; one made with --per-thread knows no CPUs" : "");
}

bool check_for_content(struct passes *passes, const struct results *results, struct error *error)
{
	const struct stats *stats = &results->stats;
	const char *name = passes->plan->set->recordings.at[0]->name;
	bool is_whole = selection_is_all(&passes->plan->selection);
	bool has_content = is_whole && (stats->instructions || stats->calls || stats->returns);
	vector_each (count, &stats->samples)
		has_content |= *count > 0;
	if (!has_content && !stats->instructions && !stats->calls && !stats->marks[MARK_PTWRITE] &&
	    stats->gaps[GAP_MISSING_CODE])
		return fail_empty(error,
				  "%s: nothing to convert, since none of the code that ran was found; "
				  "give the programs with --symfs DIR or --binary FILE",
				  name);
	has_content |= results->thread_count > 0; /* with only marks, or without a count of instructions */
	if (!has_content && is_whole && passes->plan->set->recordings.at[0]->trace.is_snapshot)
		return fail_empty(
			error,
			"%s: nothing to convert: no snapshot was taken; send perf record SIGUSR2, or give it -Se for one at its end",
			name);
	if (!has_content && is_whole)
		return fail_empty(
			error,
			"%s: nothing to convert: it holds no samples, and no trace that can be decoded; "
			"record with perf record -g, or perf record -e intel_pt//u",
			name);
	return has_content ? check_patterns(passes, error) : refuse_selection(passes, name, error);
}
