#include "cli/content_checks.h"

#include "base/text.h"
#include "cli/spelling.h"

bool check_kind(const struct options *options, const struct catalog *catalog, struct error *error)
{
	const char *name = catalog->recordings.at[0]->name,
		   *remedy = "record with perf record -e intel_pt//u";
	if (options->lists_code && !catalog_has_instructions(catalog))
		return fail(error, "%s: a listing needs Intel PT with all its branches, and it has none; %s",
			    name, remedy);
	if (options->lists_code && options->is_quick)
		return fail(error, "%s: a listing needs all branches; leave out --quick", name);
	if (options->notes_counts && !catalog_has_trace(catalog))
		return fail(error, "%s: --slice-counts needs a trace, and it has only samples; %s", name,
			    remedy);
	return true;
}

static bool refuse_focus(const struct focus *focus, const char *name, struct error *error)
{
	const char *glob = focus->request->globs.at[0];
	struct spelling spelling = {glob};
	for (function_id function = 0; function < focus->functions->count; function++)
		if (focus_has_met(focus, function))
			spelling_offer(&spelling, function_name(focus->functions, function));
	AUTO_FREE char *hint = spelling_hint(&spelling, "");
	return fail(error,
		    "%s: nothing to convert: no call matches --function %s (-o functions:- lists them)%s",
		    name, glob, hint);
}

static bool refuse_selection(const struct passes *passes, const char *name, struct error *error)
{
	enum { MOST_THREADS_NAMED = 6 };
	const struct catalog *catalog = passes->catalog;
	uint64_t start = passes->options->settings.start_time;
	AUTO_BUFFER struct buffer threads = {0};
	for (size_t i = 0; i < MIN(catalog->threads.count, MOST_THREADS_NAMED); i++) {
		const struct thread *thread = catalog->threads.at[i];
		if (thread->tid < 0)
			continue;
		buffer_printf(&threads, "%s%s %d/%d", threads.count ? ", " : "", thread_name(thread),
			      thread->process->pid, thread->tid);
	}
	return fail(
		error,
		"%s: nothing to convert: the selection (--time, --pid, --tid, --comm, --cpu) is empty; the "
		"recording starts at %s and has the threads %s%s%s",
		name, show_time(start).text, buffer_text(&threads),
		catalog->threads.count > MOST_THREADS_NAMED ? " and more" : "",
		passes->options->selection.cpus.count ? "; one made with --per-thread knows no CPUs" : "");
}

bool check_for_content(const struct passes *passes, const struct results *results, struct error *error)
{
	const struct tally *tally = &results->tally;
	const char *name = passes->catalog->recordings.at[0]->name;
	bool is_whole = selection_is_all(&passes->options->selection);
	bool has_content = is_whole && (tally->instructions || tally->calls || tally->returns);
	vector_each (count, &tally->samples)
		has_content |= *count > 0;
	if (!has_content && !tally->instructions && !tally->calls && !tally->marks[MARK_PTWRITE] &&
	    tally->gaps[GAP_MISSING_CODE])
		return fail(error,
			    "%s: nothing to convert, since none of the code that ran was found; "
			    "give the programs with --symfs DIR or --binary FILE",
			    name);
	has_content |= results->thread_count > 0; /* with only marks, or without a count of instructions */
	if (!has_content && is_whole && passes->catalog->recordings.at[0]->trace.is_snapshot)
		return fail(
			error,
			"%s: nothing to convert: no snapshot was taken; send perf record SIGUSR2, or give it -Se for one at its end",
			name);
	if (!has_content && is_whole)
		return fail(error,
			    "%s: nothing to convert: it holds no samples, and no trace that can be decoded; "
			    "record with perf record -g, or perf record -e intel_pt//u",
			    name);
	if (!has_content)
		return refuse_selection(passes, name, error);
	return !passes->options->focus.globs.count || passes->focus.match_count ||
	       refuse_focus(&passes->focus, name, error);
}
