#include "convert/diagnosis.h"

#include "base/text.h"
#include "convert/guest_warnings.h"
#include "convert/program_warnings.h"

static void warn_of_gaps(const struct stats *stats, struct warnings *warnings)
{
	static const struct {
		const char *code, *reason;
	} advice[GAP_CAUSES] = {
		[GAP_OVERFLOW] =
			{"overflow",
			 "the CPU made trace faster than it could store it; record with fewer timing "
			 "packets and no cycle counts, or less code (perf record --filter)"},
		[GAP_LOST] =
			{"lost_trace",
			 "perf's buffer was full, a thread ran on unseen, or the trace was strobed; record with a larger buffer, such as -m,128M"},
		[GAP_MISSING_CODE] =
			{"missing_code",
			 "the code that ran is not at hand; of generated code, only a jitdump holds the bytes"},
		[GAP_MISMATCH] = {"trace_mismatch",
				  "the trace does not fit the code; check that the programs are the recorded "
				  "builds, and do not change their own code"},
		[GAP_UNSUPPORTED_CODE] = {"unsupported_code",
					  "32-bit Arm code ran, which is not decoded; record a 64-bit build"},
	};
	for (size_t cause = 0; cause < GAP_CAUSES; cause++)
		if (stats->gaps[cause])
			warnings_add(warnings, advice[cause].code, "%s gap%s where %s",
				     show_count(stats->gaps[cause]).text, plural(stats->gaps[cause]),
				     advice[cause].reason);
}

static void warn_of_size(const struct plan *plan, uint64_t slices, struct warnings *warnings)
{
	vector_each (output, &plan->outputs)
		if (output->format->most_slices && slices > output->format->most_slices)
			warnings_add(
				warnings, "large_timeline",
				"%s has %s slices, which a viewer will open slowly or not at all; --max-slices=1000000 "
				"makes an overview, and --time or --function with --slowest a part in full",
				output->path, show_count(slices).text);
}

static void warn_of_trace(const struct recording *recording, bool is_quick, struct warnings *warnings)
{
	if (!recording->trace.has_time)
		warnings_add(
			warnings, "no_timestamps",
			"%s: the trace has no timestamps, so each instruction is drawn as one nanosecond; record "
			"with %s for real times",
			recording->name, recording->trace.time_event);
	if (is_quick || !recording->trace.has_conditionals)
		warnings_add(
			warnings, "no_branches",
			"%s: only the addresses of indirect branches are known, so functions are shown without their "
			"callers; for stacks, %s%s",
			recording->name,
			recording->trace.has_conditionals ? "leave out --quick" : "record without ",
			recording->trace.has_conditionals ? "" : recording->trace.branchless_terms);
}

static void warn_of_marks(const struct recording_set *set, const struct stats *stats,
			  struct warnings *warnings)
{
	uint64_t pebs = stats->marks[MARK_PEBS];
	vector_each (recording, &set->recordings)
		pebs *= !(*recording)->pebs.events.count;
	if (pebs)
		warnings_add(
			warnings, "pebs_not_decoded",
			"the trace holds %s PEBS record%s, shown only as marks, since no event was recorded with aux-output",
			show_count(pebs).text, plural(pebs));
}

static void warn_of_waits(const struct plan *plan, const struct results *results, struct warnings *warnings)
{
	if (results->stats.stackless_time > results->stats.blocked_time / 100)
		warnings_add(
			warnings, "waits_without_stacks",
			"no stack was taken at the switches that began %.0f%% of the blocked time, so that lies under [no stack]; "
			"record with -g -e context-switches/period=1/, which needs kernel.perf_event_paranoid at 1 or less",
			100 * (double)results->stats.stackless_time / (double)results->stats.blocked_time);
	if (!time_weight_is_set(plan->time_weight) && !results->slices.written)
		return;
	vector_each (recording, &results->set->recordings) {
		const struct schedule *schedule = &(*recording)->schedule;
		if (schedule->estimated_time)
			warnings_add(
				warnings, "estimated_waits",
				"%s: it does not say when waits ended, so %s of them are taken to last until the thread's next sample, which "
				"counts short runs as waiting; record with --switch-events, and make text with "
				"perf script --show-switch-events --show-task-events",
				(*recording)->name, show_duration(schedule->estimated_time).text);
		if (schedule->is_partial)
			warnings_add(
				warnings, "unsampled_switches",
				"%s: perf sampled only some of the switches or wake-ups, so waits lack their stacks or wakers; "
				"record without -F and -c, as in -e cpu-clock/freq=999/ -e context-switches/period=1/",
				(*recording)->name);
	}
}

void diagnose(const struct plan *plan, const struct results *results)
{
	const struct options *options = plan->options;
	struct warnings *warnings = plan->set->warnings;
	warn_of_programs(results, warnings);
	warn_of_gaps(&results->stats, warnings);
	warn_of_size(plan, results->slices.written, warnings);
	if (plan->ignores_trace)
		warnings_add(
			warnings, "trace_left_out",
			"the weight %s is of samples, so the trace and its marks are left out of all outputs; convert it in a "
			"run of its own, or with --weight=time",
			weight_names[results->settings->weight]);
	vector_each (recording, &results->set->recordings)
		if ((*recording)->streams.count && !plan->ignores_trace)
			warn_of_trace(*recording, options->is_quick, warnings);
	warn_of_guests(plan, &results->stats, warnings);
	warn_of_marks(plan->set, &results->stats, warnings);
	warn_of_waits(plan, results, warnings);
	if (options->call_filter.slowest && !recording_set_has_trace(results->set))
		warnings_add(
			warnings, "calls_from_samples",
			"samples show no calls, so --slowest ranks unbroken runs of them: a call that waited counts as "
			"several, and calls in a row as one; for true calls, record with Intel PT");
	uint64_t ambiguous = results->stats.ambiguous_resumes;
	if (ambiguous && (options->call_filter.slowest || plan->needs & NEEDS_COSTS))
		warnings_add(
			warnings, "fibers_alike",
			"%s time%s a fiber woke while others waited with the same stack, and a trace does not show "
			"which; the durations of calls that yield assume that the one which waited longest woke",
			show_count(ambiguous).text, plural(ambiguous));
	if (results->slices.too_deep)
		warnings_add(
			warnings, "too_deep",
			"%s slices lie deeper than %u and are not in the timeline; raise --max-depth to have them",
			show_count(results->slices.too_deep).text, results->settings->max_depth);
}
