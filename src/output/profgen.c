/* Writes what llvm-profgen --unsymbolized-profile reads: counted ranges, then counted branches. Addresses are
 * offsets from the page where the program's code begins. */
#include "output/format.h"
#include "profile/profile.h"

#include <inttypes.h>

enum { EXTERNAL = 1 }; /* llvm-profgen's address for all other programs */

static void write_rows(struct destination *destination, struct rows rows, const char *separator,
		       uint64_t base)
{
	buffer_printf(&destination->own.bytes, "%zu\n", rows.count);
	vector_each (row, &rows) {
		buffer_printf(&destination->own.bytes, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
			      (is_inside(row->first) ? row->first : EXTERNAL) - base, separator,
			      row->second - base, row->count);
		destination_spill(destination);
	}
	vector_free(&rows);
}

static bool write_profgen(const struct profile *profile, struct destination *destination,
			  struct error *error UNUSED)
{
	uint64_t base = profile_first_page(profile, true).address;
	write_rows(destination,
		   profile_has_only_addresses(profile) ? profile_addresses(profile) : profile_ranges(profile),
		   "-", base);

	struct rows branches = profile_branches(profile), arriving = {0};
	vector_each (branch, &branches)
		if (is_inside(branch->second))
			vector_push(&arriving, *branch);
	vector_free(&branches);
	write_rows(destination, arriving, "->", base);
	return true;
}

const struct format profgen_format = {
	.name = "profgen",
	.how_to_open = "give it to llvm-profgen --unsymbolized-profile",
	.purpose = "for llvm-profgen --unsymbolized-profile",
	.needs = NEEDS_PROFILE,
	.write_profile = write_profgen,
};
