#include "convert/diagnosis.h"

#include "base/file.h"
#include "base/text.h"

enum { MOST_PROGRAMS_NAMED = 5 };

static const char *remedy_for(const struct program *program, bool needs_code)
{
	switch (program->kind) {
	case PROGRAM_VDSO:
		return "it is the recording kernel's; copy that machine's ~/.debug and give it with --buildid-dir DIR";
	case PROGRAM_GENERATED:
		return "it is generated code; have the runtime write /tmp/perf-PID.map or a jitdump (node "
		       "--perf-basic-prof, java -XX:+DumpPerfMapAtExit, python -X perf), and keep that with the recording";
	case PROGRAM_KERNEL:
	case PROGRAM_MODULE:
		if (needs_code)
			return "record with --kcore, or with intel_pt//u for user space only; or give --vmlinux FILE";
		return "give a copy of the recorded machine's /proc/kallsyms, made as root, with --kallsyms FILE, or its "
		       "kernel with --vmlinux FILE";
	default:
		return program->status == PROGRAM_NO_SYMBOLS
			       ? "install its debug package, or give an unstripped copy with --binary FILE or its debug "
				 "file with --debug-dir DIR"
			       : "give it with --binary FILE, or the root it lies under with --symfs DIR";
	}
}

static void warn_of_program(const struct program_share *share, bool needs_code, struct warnings *warnings)
{
	const struct program *program = share->program;
	if (program->status == PROGRAM_MISMATCH)
		warnings_add(warnings, "mismatched_binary",
			     "%s (%.1f%% of the weight) was rebuilt: %s lacks the recorded build id %s; "
			     "give the recorded build with --binary FILE or --symfs DIR",
			     program->path, share->percent, program->mismatch,
			     show_build_id(&program->build_id).text);
	else if (program->status == PROGRAM_NO_SYMBOLS)
		warnings_add(warnings, "no_symbols",
			     "%s (%.1f%% of the weight) has no symbols, so its functions go by address; %s",
			     program->path, share->percent, remedy_for(program, needs_code));
	else if (program->jitdump)
		warnings_add(warnings, "missing_binary",
			     "%s (%.1f%% of the weight) was not found; give it with --binary FILE",
			     program->jitdump, share->percent);
	else
		warnings_add(warnings, "missing_binary", "%s (%.1f%% of the weight) was not found; %s",
			     program->path, share->percent, remedy_for(program, needs_code));
}

/* Without a build id, all there is to go by is that the file where it ran is younger than the recording. */
static void warn_if_changed(const struct program_share *share, const struct recording_set *set)
{
	const struct program *program = share->program;
	struct stat recorded, used;
	if (!program->build_id.size && program->file.path && !stat(program->path, &recorded) &&
	    !stat(program->file.path, &used) && is_same_file(&recorded, &used) &&
	    modified_at(&used) > set->written)
		warnings_add(
			set->warnings, "changed_binary",
			"%s (%.1f%% of the weight) was written after the recording, which has no build id to check it "
			"by, so its names may be wrong; give the recorded build with --binary FILE, or record with "
			"--buildid-mmap",
			program->path, share->percent);
}

static void warn_if_passed_over(const struct program *kernel, struct warnings *warnings)
{
	const struct search_paths *search = kernel->programs->search;
	if (search->vmlinux && !(kernel->file.path && strcmp(kernel->file.path, search->vmlinux) == 0))
		warnings_add(
			warnings, "unusable_file",
			"--vmlinux %s was not used: it must be an uncompressed ELF file with symbols, of the recorded build",
			search->vmlinux);
	if (search->kallsyms &&
	    !(kernel->described_by && strcmp(kernel->described_by, search->kallsyms) == 0))
		warnings_add(
			warnings, "unusable_file",
			"--kallsyms %s was not used: it gives no function an address; copy /proc/kallsyms as root",
			search->kallsyms);
}

static void warn_of_programs(const struct results *results, struct warnings *warnings)
{
	const struct symbol_resolution *resolution = &results->resolution;
	static const double least_percent_without_symbols = 1;
	size_t named = 0, others = 0;
	double others_percent = 0;
	vector_each (share, &resolution->programs) {
		enum program_status status = share->program->status;
		warn_if_changed(share, results->set);
		if (share->program->kind == PROGRAM_KERNEL && share->program->system)
			warn_if_passed_over(share->program, warnings);
		if (status == PROGRAM_FOUND ||
		    (status == PROGRAM_NO_SYMBOLS && share->percent < least_percent_without_symbols))
			continue;
		if (results->settings->is_verbose || status == PROGRAM_MISMATCH ||
		    named++ < MOST_PROGRAMS_NAMED) {
			warn_of_program(share, results->settings->has_calls, warnings);
		} else {
			others++;
			others_percent += share->percent;
		}
	}
	if (others)
		warnings_add(
			warnings, "missing_binary",
			"%zu more program%s (%.1f%% of the weight) missing or without symbols; -v lists them",
			others, others == 1 ? " is" : "s are", others_percent);
	if (resolution->unmapped_percent > 0)
		warnings_add(
			warnings, "unmapped_code",
			"%.1f%% of the weight is at addresses that no recorded mapping covers, shown as [unknown]; "
			"of a switch-output set give all the earlier files, and for text keep the fields ip and sym",
			resolution->unmapped_percent);
}

static void warn_of_gaps(const struct stats *stats, struct warnings *warnings)
{
	static const struct {
		const char *code, *reason;
	} advice[GAP_CAUSES] = {
		[GAP_OVERFLOW] =
			{"overflow",
			 "the CPU made trace faster than it could store it; record with fewer timing "
			 "packets (no cyc, a higher mtc_period), or less code"},
		[GAP_LOST] =
			{"lost_trace",
			 "perf's buffer was full, or a thread ran on unseen; record with a larger buffer, such as -m,128M"},
		[GAP_MISSING_CODE] =
			{"missing_code",
			 "the code that ran is not at hand; of generated code, only a jitdump holds the bytes"},
		[GAP_MISMATCH] = {"trace_mismatch",
				  "the trace does not fit the code; check that the programs are the recorded "
				  "builds, and do not change their own code"},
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
			"with intel_pt/tsc=1/ for real times",
			recording->name);
	if (is_quick || !recording->trace.has_tnt)
		warnings_add(
			warnings, "no_branches",
			"%s: only the addresses of indirect branches are known, so functions are shown without their "
			"callers; for stacks, %s",
			recording->name,
			recording->trace.has_tnt ? "leave out --quick" : "record without notnt or branch=0");
}

static void warn_of_marks(const struct stats *stats, struct warnings *warnings)
{
	uint64_t guests = stats->marks[MARK_GUEST_ENTRY], pebs = stats->marks[MARK_PEBS];
	if (guests)
		warnings_add(
			warnings, "guest_not_decoded",
			"a guest was entered %s time%s, and its code is not decoded; record inside the guest to see it",
			show_count(guests).text, plural(guests));
	if (pebs)
		warnings_add(warnings, "pebs_not_decoded",
			     "the trace holds %s PEBS record%s, shown only as marks", show_count(pebs).text,
			     plural(pebs));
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
	warn_of_marks(&results->stats, warnings);
	if (options->call_filter.slowest && !recording_set_has_trace(results->set))
		warnings_add(
			warnings, "calls_from_samples",
			"samples show no calls, so --slowest ranks unbroken runs of them: a call that waited counts as "
			"several, and calls in a row as one; for true calls, record with Intel PT");
	if (results->slices.too_deep)
		warnings_add(
			warnings, "too_deep",
			"%s slices lie deeper than %u and are not in the timeline; raise --max-depth to have them",
			show_count(results->slices.too_deep).text, results->settings->max_depth);
}
