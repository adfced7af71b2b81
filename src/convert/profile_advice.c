#include "convert/profile_advice.h"

#include "base/text.h"

static void advise_on_samples(const struct profile_pass *pass, const struct profile *profile,
			      struct warnings *warnings)
{
	if (profile_has_only_addresses(profile))
		warnings_add(
			warnings, "weak_profile",
			"the profile of %s rests on %s plain sample%s, the weakest kind: addresses without branches; where the "
			"CPU allows, record with perf record -j any,u or -e intel_pt//u, or on Arm -e cs_etm//u",
			profile->path, show_count(profile->address_total).text,
			plural(profile->address_total));
	else if (pass->plain_recording && profile->address_total && !profile_lacks_ranges(profile))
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
}
