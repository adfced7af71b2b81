/* Writes what create_gcov --profiler=text reads: counted ranges, addresses and branches. Addresses are
 * offsets from the program's first segment, even if it is not position-independent. */
#include "output/counted_rows.h"
#include "output/format.h"

/* Unless it is told -use_lbr=false, create_gcov looks only at ranges, and weighs them by their length. */
static struct rows ranges_for_addresses(const struct profile *profile)
{
	struct rows rows = profile_addresses(profile);
	vector_each (row, &rows)
		row->second++;
	return rows;
}

static bool write_autofdo(const struct profile *profile, struct destination *destination,
			  struct error *error UNUSED)
{
	uint64_t base = profile_first_page(profile, false).address;
	bool is_weak = profile_has_only_addresses(profile);
	write_counted_rows(destination, is_weak ? ranges_for_addresses(profile) : profile_ranges(profile),
			   "-", base);
	write_counted_rows(destination, is_weak ? profile_addresses(profile) : (struct rows){0}, NULL, base);

	struct rows branches = profile_branches(profile), within = {0};
	vector_each (branch, &branches)
		if (is_inside(branch->first) && is_inside(branch->second))
			vector_push(&within, *branch);
	vector_free(&branches);
	write_counted_rows(destination, within, "->", base);
	return true;
}

const struct format autofdo_format = {
	.name = "autofdo",
	.how_to_open = "give it to create_gcov --profiler=text",
	.purpose = "for create_gcov --profiler=text",
	.needs = NEEDS_PROFILE,
	.write_profile = write_autofdo,
};
