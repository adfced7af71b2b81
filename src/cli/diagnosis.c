#include "cli/diagnosis.h"

#include "base/text.h"

enum { MOST_PROGRAMS_NAMED = 5 };

static void warn_of_program(const struct program_share *share, struct warnings *warnings)
{
	const struct program *program = share->program;
	struct build_id_text id = show_build_id(&program->build_id);
	if (program->status == PROGRAM_MISMATCH)
		warn(warnings, "mismatched_binary",
		     "%s (%.1f%% of the trace) was rebuilt: %s lacks the recorded build id %s; "
		     "give the recorded build with --binary FILE or --symfs DIR",
		     program->path, share->percent, program->mismatch, id.text);
	else if (program->status == PROGRAM_NO_SYMBOLS)
		warn(warnings, "no_symbols",
		     "%s (%.1f%% of the trace) has no symbols, so its functions go by address; install its debug "
		     "package, or give an unstripped copy with --binary FILE or its debug file with --debug-dir DIR",
		     program->path, share->percent);
	else if (program->kind == PROGRAM_VDSO)
		warn(warnings, "missing_binary",
		     "%s (%.1f%% of the trace) is the recording kernel's and was not found; copy that machine's "
		     "~/.debug and give it with --buildid-dir DIR",
		     program->path, share->percent);
	else
		warn(warnings, "missing_binary",
		     "%s (%.1f%% of the trace) was not found; give it with --binary FILE, or the root it lies under "
		     "with --symfs DIR",
		     program->path, share->percent);
}

static void warn_of_programs(const struct coverage *coverage, struct warnings *warnings, bool is_verbose)
{
	static const double least_percent_without_symbols = 1;
	size_t named = 0, others = 0;
	double others_percent = 0;
	vector_each (share, &coverage->programs) {
		enum program_status status = share->program->status;
		if (status == PROGRAM_FOUND ||
		    (status == PROGRAM_NO_SYMBOLS && share->percent < least_percent_without_symbols))
			continue;
		if (is_verbose || status == PROGRAM_MISMATCH || named++ < MOST_PROGRAMS_NAMED) {
			warn_of_program(share, warnings);
		} else {
			others++;
			others_percent += share->percent;
		}
	}
	if (others)
		warn(warnings, "missing_binary",
		     "%zu more program%s (%.1f%% of the trace) missing or without symbols; -v lists them",
		     others, others == 1 ? " is" : "s are", others_percent);
	if (coverage->unmapped_percent > 0)
		warn(warnings, "unmapped_code",
		     "%.1f%% of the trace is at addresses that no recorded mapping covers, shown as [unknown]",
		     coverage->unmapped_percent);
}

static void warn_of_gaps(const struct tally *tally, struct warnings *warnings)
{
	static const struct {
		const char *code, *reason;
	} advice[GAP_CAUSES] = {
		[GAP_OVERFLOW] =
			{"overflow",
			 "the CPU made trace faster than it could store it; record with fewer timing "
			 "packets (no cyc, a higher mtc_period), or less code"},
		[GAP_LOST] = {"lost_trace",
			      "perf's buffer was full; record with a larger one, such as -m,128M"},
		[GAP_MISSING_CODE] = {"missing_code", "the code that ran is not at hand"},
		[GAP_MISMATCH] = {"trace_mismatch",
				  "the trace does not fit the code; check that the programs are the recorded "
				  "builds, and do not change their own code"},
	};
	for (size_t cause = 0; cause < GAP_CAUSES; cause++)
		if (tally->gaps[cause])
			warn(warnings, advice[cause].code, "%s gap%s where %s",
			     show_count(tally->gaps[cause]).text, plural(tally->gaps[cause]),
			     advice[cause].reason);
}

void diagnose(const struct results *results, struct warnings *warnings, bool is_verbose)
{
	warn_of_programs(&results->coverage, warnings, is_verbose);
	warn_of_gaps(&results->tally, warnings);
	vector_each (recording, &results->catalog->recordings)
		if ((*recording)->streams.count && !(*recording)->trace.has_time)
			warn(warnings, "no_timestamps",
			     "%s: the trace has no timestamps, so each instruction is drawn as one nanosecond; record "
			     "with intel_pt/tsc=1/ for real times",
			     (*recording)->name);
	if (results->slices.too_deep)
		warn(warnings, "too_deep",
		     "%s slices lie deeper than %u and are not in the timeline; raise --max-depth to have them",
		     show_count(results->slices.too_deep).text, results->settings->max_depth);
}
