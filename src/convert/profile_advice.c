#include "convert/profile_advice.h"

#include "base/file.h"
#include "base/text.h"

#include <elfutils/libdw.h>

/* 0 if the file has no DWARF. */
static unsigned newest_dwarf_version(const struct elf_file *file)
{
	AUTO_CLOSE int descriptor = file->path ? open_regular(file->path) : -1;
	Dwarf *dwarf = descriptor < 0 ? NULL : dwarf_begin(descriptor, DWARF_C_READ);
	Dwarf_Half version = 0, newest = 0;
	for (Dwarf_Off offset = 0; dwarf && dwarf_next_unit(dwarf, offset, &offset, NULL, &version, NULL,
							    NULL, NULL, NULL, NULL) == 0;)
		newest = MAX(newest, version);
	dwarf_end(dwarf);
	return newest;
}

static void advise_on_dwarf(const struct profile *profile, const struct format *format,
			    struct warnings *warnings)
{
	const struct program *program = profile->program;
	unsigned version = newest_dwarf_version(&program->file);
	if (!version)
		version = newest_dwarf_version(&program->debug_file);
	if (!version)
		warnings_add(
			warnings, "no_debug_info",
			"%s has no debug information, without which llvm-profgen and create_gcov make an empty profile; "
			"give them a copy that has it, or build with -g",
			profile->path);
	else if (version >= 5 && format == &autofdo_format)
		warnings_add(
			warnings, "dwarf_version",
			"%s has DWARF %u, of which create_gcov 0.19 makes an empty profile without a word; build with -gdwarf-4",
			profile->path, version);
}

static void advise_on_output(const struct profile *profile, const struct format *format,
			     struct warnings *warnings)
{
	if (format != &bolt_format)
		advise_on_dwarf(profile, format, warnings);
	if (format == &bolt_format && profile_has_only_addresses(profile))
		warnings_add(
			warnings, "weak_profile",
			"perf2bolt --pa cannot read plain samples, so the bolt output for %s is the finished .fdata: skip "
			"perf2bolt, and give it to llvm-bolt -data",
			profile->path);
	if (format == &perfscript_format && profile->context_samples && profile->stackless_total)
		warnings_add(
			warnings, "mixed_profile",
			"%s branches in %s have no call stack and are left out of the perfscript output, since others have one; "
			"convert those recordings apart, or use the profgen output",
			show_count(profile->stackless_total).text, profile->path);
}

static void advise_on_samples(const struct profile_pass *pass, const struct profile *profile,
			      struct warnings *warnings)
{
	if (profile_has_only_addresses(profile))
		warnings_add(
			warnings, "weak_profile",
			"the profile of %s rests on %s plain sample%s, the weakest kind: addresses without branches; where the "
			"CPU allows, record with perf record -j any,u or -e intel_pt//u",
			profile->path, show_count(profile->address_total).text,
			plural(profile->address_total));
	else if (pass->plain_recording && profile->address_total)
		warnings_add(
			warnings, "mixed_profile",
			"the plain samples of %s, such as those in %s, are left out of its profile, since other recordings have "
			"branches; convert them apart",
			profile->path, pass->plain_recording);
}

void profile_advise(const struct profile_pass *pass)
{
	struct warnings *warnings = pass->set->warnings;
	if (pass->plan->options->call_filter.globs.count)
		warnings_add(
			warnings, "whole_profile",
			"--function and --slowest do not apply to a compiler profile, which counts all of the program; narrow it with --time or --tid");
	if (pass->sample_counter.filtered_count)
		warnings_add(
			warnings, "filtered_branches",
			"%s branch stacks hold only some kinds of branch, so only their samples' addresses count in a compiler "
			"profile; record with -j any,u",
			show_count(pass->sample_counter.filtered_count).text);
	if (pass->resolver->has_assumed_addresses)
		warnings_add(
			warnings, "unmapped_profile",
			"the input names no mappings, so every address within the profiled program is taken to be its own; run "
			"perf script with --show-mmap-events");
	vector_each (profile, &pass->results->chosen_profiles)
		advise_on_samples(pass, *profile, warnings);
	vector_each (request, &pass->plan->outputs)
		if (request->format->needs & NEEDS_PROFILE)
			advise_on_output(pass->results->chosen_profiles.at[request->program], request->format,
					 warnings);
}
