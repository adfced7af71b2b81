#include "convert/program_warnings.h"

#include "base/text.h"
#include "convert/guest_warnings.h"
#include "symbols/find/debuginfod.h"
#include "symbols/find/perf_archive.h"

enum { MOST_PROGRAMS_NAMED = 5 };

static const double least_notable_percent = 1;

static const char *remedy_for(const struct program *program, bool needs_code)
{
	if (program_guest(program))
		return remedy_for_guest(is_kernel_code(program->kind), needs_code);
	switch (program->kind) {
	case PROGRAM_VDSO:
		return "it is the recording kernel's; copy that machine's ~/.debug and give it with --buildid-dir DIR";
	case PROGRAM_GENERATED:
		return "it is generated code; have the runtime write /tmp/perf-PID.map or a jitdump (node "
		       "--perf-basic-prof, java -XX:+DumpPerfMapAtExit, python -X perf), and give that with --binary FILE, or the container's root with --symfs DIR";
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

static const char *debuginfod_hint(const struct program *program UNUSED)
{
#ifdef HAVE_DEBUGINFOD
	if (!program->programs->finders.debuginfod && (program->build_id.size || program->file.build_id.size))
		return "; --debuginfod fetches a distribution's files";
#endif
	return "";
}

static void warn_of_program(const struct program_share *share, bool needs_code, struct warnings *warnings)
{
	const struct program *program = share->program;
	const struct rejection *rejection = &program->rejection;
	if (program->status == PROGRAM_MISMATCH)
		warnings_add(warnings, "mismatched_binary",
			     "%s (%.1f%% of the weight) was rebuilt: %s %s; "
			     "give the recorded build with --binary FILE or --symfs DIR",
			     program->path, share->percent, rejection->path, rejection->reason);
	else if (program->status == PROGRAM_UNREADABLE)
		warnings_add(
			warnings, "unreadable_binary",
			"%s (%.1f%% of the weight) has no names: %s %s; make it readable, or give a whole copy "
			"with --binary FILE",
			program->path, share->percent, rejection->path, rejection->reason);
	else if (program->status == PROGRAM_NO_SYMBOLS)
		warnings_add(warnings, "no_symbols",
			     "%s (%.1f%% of the weight) has no symbols, so its functions go by address; %s%s",
			     program->path, share->percent, remedy_for(program, needs_code),
			     debuginfod_hint(program));
	else if (rejection->path)
		warnings_add(warnings, "uncertain_file", "%s (%.1f%% of the weight) has no names: %s %s",
			     program->path, share->percent, rejection->path, rejection->reason);
	else if (program->jitdump)
		warnings_add(warnings, "missing_binary",
			     "%s (%.1f%% of the weight) was not found; give it with --binary FILE",
			     program->jitdump, share->percent);
	else
		warnings_add(warnings, "missing_binary", "%s (%.1f%% of the weight) was not found; %s%s",
			     program->path, share->percent, remedy_for(program, needs_code),
			     debuginfod_hint(program));
}

static void warn_of_nameless_programs(const struct results *results, struct warnings *warnings)
{
	size_t named = 0, others = 0;
	double others_percent = 0;
	vector_each (share, &results->resolution.programs) {
		enum program_status status = share->program->status;
		if (status == PROGRAM_FOUND ||
		    (status == PROGRAM_NO_SYMBOLS && share->percent < least_notable_percent))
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
}

static void warn_of_doubts(const struct program_share *share, struct warnings *warnings)
{
	const struct program *program = share->program;
	const struct rejection *debug = &program->debug_info.loss;
	if (program->is_unverified && share->percent >= least_notable_percent)
		warnings_add(
			warnings, "changed_binary",
			"%s (%.1f%% of the weight) was replaced after it ran, and the recording has neither a build "
			"id nor addresses to test it by, so its names may be wrong; give the recorded build with "
			"--binary FILE, or record with --buildid-mmap",
			program->path, share->percent);
	if (program->kind == PROGRAM_GENERATED && program->described_by &&
	    share->unresolved_percent >= least_notable_percent)
		warnings_add(
			warnings, "incomplete_map",
			"%.1f%% of the weight is in generated code that %s does not name; a runtime may write that "
			"file late or through a buffer, so convert once it has exited",
			share->unresolved_percent, program->described_by);
	if (program_lacks_debug_info(program))
		warnings_add(
			warnings, "missing_debug_info",
			"%s (%.1f%% of the weight) lacks some of its debug info: %s %s; put the right file beside "
			"the program, or give its folder with --debug-dir DIR",
			program->path, share->percent, debug->path, debug->reason);
}

static void warn_if_passed_over(const struct program *kernel, struct warnings *warnings)
{
	const struct finders *finders = &kernel->programs->finders;
	if (finders->vmlinux.path && !finders->vmlinux.is_used)
		warnings_add(
			warnings, "unusable_file",
			"--vmlinux %s was not used: it must be an uncompressed ELF file with symbols, of the recorded build",
			finders->vmlinux.path);
	if (finders->kallsyms.path && !finders->kallsyms.is_used)
		warnings_add(
			warnings, "unusable_file",
			"--kallsyms %s was not used: it gives no function an address; copy /proc/kallsyms as root",
			finders->kallsyms.path);
}

/* A program whose file was never needed is no reason for a warning, and one that was rejected has its own. */
static bool is_accounted_for(const struct given_file *binary, const struct program *program)
{
	if (program->rejection.path && strcmp(program->rejection.path, binary->path) == 0)
		return program->status < PROGRAM_NO_SYMBOLS;
	if (program->described_by && strcmp(program->described_by, binary->path) == 0)
		return true;
	return build_id_matches(&binary->build_id, &program->build_id) ||
	       build_id_matches(&binary->build_id, &program->file.build_id) ||
	       (!program->file.elf && !program->described_by &&
		strcmp(base_name(binary->path), program->name) == 0);
}

static void warn_if_unused(const struct given_file *binary, const struct programs *programs,
			   struct warnings *warnings)
{
	if (binary->is_used)
		return;
	const char *reason = "matches no recorded program by build id or by name";
	if (ends_with(binary->path, ".map"))
		reason = "is the best fit for no recorded process";
	vector_each (program, &programs->all) {
		const struct rejection *rejection = &(*program)->rejection;
		if (is_accounted_for(binary, *program))
			return;
		if (rejection->path && strcmp(rejection->path, binary->path) == 0)
			reason = rejection->reason;
	}
	warnings_add(warnings, "unusable_file", "%s was not used: it %s; -v lists the programs that ran",
		     binary->path, reason);
}

void warn_of_programs(const struct results *results, struct warnings *warnings)
{
	const struct programs *programs = results->set->programs;
	warn_of_nameless_programs(results, warnings);
	vector_each (share, &results->resolution.programs) {
		warn_of_doubts(share, warnings);
		if (share->program->kind == PROGRAM_KERNEL && share->program->system &&
		    !program_guest(share->program))
			warn_if_passed_over(share->program, warnings);
	}
	vector_each (binary, &programs->finders.binaries)
		warn_if_unused(binary, programs, warnings);
	const struct perf_archive *archive = programs->finders.archive;
	if (archive && archive->problem)
		warnings_add(
			warnings, "unusable_file",
			"--buildid-dir %s could not be read%s: %s; give a folder, or a whole tarball of perf archive",
			archive->path, archive->members.count ? " to its end" : "", archive->problem);
	debuginfod_warn(programs->finders.debuginfod, warnings);
	if (results->resolution.unmapped_percent > 0)
		warnings_add(
			warnings, "unmapped_code",
			"%.1f%% of the weight is at addresses that no recorded mapping covers, shown as [unknown]; "
			"of a switch-output set give all the earlier files, and for text keep the fields ip and sym",
			results->resolution.unmapped_percent);
}
