/* Writes what llvm-profgen --unsymbolized-profile reads: counted ranges, then counted branches. Addresses are
 * offsets from the page where the program's code begins. */
#include "output/counted_rows.h"
#include "output/format.h"
#include "pgo/dwarf_version.h"

enum { EXTERNAL = 1 }; /* llvm-profgen's address for all other programs */

static bool write_profgen(struct profile_output output, struct destination *destination,
			  struct error *error UNUSED)
{
	const struct profile *profile = output.profile;
	uint64_t base = profile_first_page(profile, true).address;
	write_counted_rows(destination,
			   profile_lacks_ranges(profile) ? profile_addresses(profile)
							 : profile_ranges(profile),
			   "-", base);

	struct rows branches = profile_branches(profile), arriving = {0};
	vector_each (branch, &branches) {
		branch->first = is_inside(branch->first) ? branch->first : EXTERNAL;
		if (is_inside(branch->second))
			vector_push(&arriving, *branch);
	}
	vector_free(&branches);
	write_counted_rows(destination, arriving, "->", base);
	return true;
}

static bool check_profgen(struct profile_output output, struct warnings *warnings, struct error *error UNUSED)
{
	profile_require_dwarf(output.profile, warnings);
	return true;
}

const struct format profgen_format = {
	.name = "profgen",
	.how_to_open = "give it to llvm-profgen --unsymbolized-profile",
	.purpose = "for llvm-profgen --unsymbolized-profile",
	.needs = NEEDS_PROFILE,
	.check_profile = check_profgen,
	.write_profile = write_profgen,
};
