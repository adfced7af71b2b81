/* Writes what create_gcov --profiler=text reads: counted ranges, addresses and branches. AutoFDO 0.19 takes
 * an address to count from the program's first segment, and later versions take it for an offset in the file.
 * For most programs that GNU ld links, the two are the same number. */
#include "output/counted_rows.h"
#include "output/format.h"
#include "pgo/dwarf_version.h"

static uint64_t file_offset(const struct program *program, uint64_t address)
{
	vector_each (segment, &program->segments)
		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	return address;
}

static bool readings_differ(const struct profile *profile)
{
	uint64_t base = profile_first_page(profile, false).address;
	vector_each (segment, &profile->program->segments)
		if (segment->is_code && segment->address - base != segment->offset)
			return true;
	return false;
}

static void write_section(struct profile_output output, struct destination *destination, struct rows rows,
			  const char *separator)
{
	uint64_t base = profile_first_page(output.profile, false).address;
	if (output.settings->autofdo_addresses == AUTOFDO_OFFSET) {
		base = 0;
		vector_each (row, &rows) {
			row->first = file_offset(output.profile->program, row->first);
			row->second = file_offset(output.profile->program, row->second);
		}
	}
	write_counted_rows(destination, rows, separator, base);
}

/* Unless it is told -use_lbr=false, create_gcov looks only at ranges, and weighs them by their length. */
static struct rows ranges_for_addresses(const struct profile *profile)
{
	struct rows rows = profile_addresses(profile);
	vector_each (row, &rows)
		row->second++;
	return rows;
}

static bool write_autofdo(struct profile_output output, struct destination *destination,
			  struct error *error UNUSED)
{
	const struct profile *profile = output.profile;
	bool is_weak = profile_lacks_ranges(profile);
	write_section(output, destination, is_weak ? ranges_for_addresses(profile) : profile_ranges(profile),
		      "-");
	write_section(output, destination, is_weak ? profile_addresses(profile) : (struct rows){0}, NULL);

	struct rows branches = profile_branches(profile), within = {0};
	vector_each (branch, &branches)
		if (is_inside(branch->first) && is_inside(branch->second))
			vector_push(&within, *branch);
	vector_free(&branches);
	write_section(output, destination, within, "->");
	return true;
}

static bool check_autofdo(struct profile_output output, struct warnings *warnings, struct error *error)
{
	const struct profile *profile = output.profile;
	if (output.settings->autofdo_addresses == AUTOFDO_UNSTATED && readings_differ(profile))
		return fail_usage(
			error,
			"-o %s: the versions of create_gcov read the addresses of %s differently, and the wrong one blames "
			"other code; give --autofdo-addresses=segment for AutoFDO 0.19, or --autofdo-addresses=offset for later ones",
			output.path, profile->path);
	unsigned version = profile_require_dwarf(profile, warnings);
	if (version >= 5 && output.settings->autofdo_addresses != AUTOFDO_OFFSET)
		warnings_add(
			warnings, "dwarf_version",
			"%s has DWARF %u, of which create_gcov 0.19 makes an empty profile without a word; build with -gdwarf-4",
			profile->path, version);
	return true;
}

const struct format autofdo_format = {
	.name = "autofdo",
	.how_to_open = "give it to create_gcov --profiler=text",
	.purpose = "for create_gcov --profiler=text",
	.needs = NEEDS_PROFILE,
	.check_profile = check_autofdo,
	.write_profile = write_autofdo,
};
