/* Writes what perf2bolt --pa reads: "B from to count mispredicts" and "F start end count", at the linker's
 * addresses. A file that is named .fdata gets what perf2bolt would make of that, and so do plain samples, for
 * which the first form has no place. */
#include "base/text.h"
#include "output/fdata.h"
#include "output/format.h"
#include "pgo/profile.h"

#include <inttypes.h>

static void write_branches(const struct profile *profile, struct destination *destination)
{
	struct rows branches = profile_branches(profile);
	vector_each (branch, &branches) {
		buffer_printf(&destination->own.bytes, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
			      is_inside(branch->first) ? branch->first : 0,
			      is_inside(branch->second) ? branch->second : 0, branch->count,
			      map_get(&profile->mispredicts, branch->first, branch->second));
		destination_spill(destination);
	}
	vector_free(&branches);
}

static bool comes_from_other_function(const struct profile *profile, const struct step *step)
{
	const struct symbol_table *symbols = &profile->program->symbols;
	uint64_t end;
	return step->from == OUTSIDE ||
	       (step->from != NOWHERE &&
		symbol_table_find(symbols, step->from, &end) != symbol_table_find(symbols, step->to, &end));
}

/* "f" marks a range that was entered from another function: after a return, BOLT then counts the way from
 * the call too. It checks ranges against the code itself. */
static void write_ranges(const struct profile *profile, struct destination *destination, char letter)
{
	struct steps steps = profile_steps(profile);
	struct map counts = {0};
	vector_each (step, &steps)
		if (is_inside(step->end) && comes_from_other_function(profile, step) == (letter == 'f'))
			map_put(&counts, step->to, step->end)->value += step->count;
	vector_free(&steps);
	struct rows ranges = rows_take(&counts);
	vector_each (range, &ranges) {
		buffer_printf(&destination->own.bytes, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", letter,
			      range->first, range->second, range->count);
		destination_spill(destination);
	}
	vector_free(&ranges);
}

static bool is_named_fdata(const char *path)
{
	return ends_with(path, ".fdata") || ends_with(path, ".fdata.gz");
}

static bool writes_fdata(struct profile_output output)
{
	return profile_has_only_addresses(output.profile) || is_named_fdata(output.path);
}

static bool check_bolt(struct profile_output output, struct warnings *warnings, struct error *error)
{
	struct elf_section note;
	if (writes_fdata(output) &&
	    elf_file_find_section(&output.profile->program->file, ".note.bolt_info", &note))
		return fail(
			error,
			"-o %s: %s has been through BOLT, so its offsets are not those of the original; record the "
			"original, or write branches with -o bolt:FILE.pa and give them to perf2bolt --pa",
			output.path, output.profile->path);
	if (profile_has_only_addresses(output.profile) && !is_named_fdata(output.path))
		warnings_add(
			warnings, "weak_profile",
			"perf2bolt --pa cannot read plain samples, so the bolt output for %s is the finished .fdata: skip "
			"perf2bolt, and give it to llvm-bolt -data",
			output.profile->path);
	return true;
}

static bool write_bolt(struct profile_output output, struct destination *destination, struct error *error)
{
	const struct profile *profile = output.profile;
	if (writes_fdata(output))
		return write_fdata(profile, destination, error);
	write_branches(profile, destination);
	write_ranges(profile, destination, 'F');
	write_ranges(profile, destination, 'f');
	return true;
}

const struct format bolt_format = {
	.name = "bolt",
	.suffixes = {".fdata"},
	.how_to_open = "give it to BOLT, as perfreel-compilers(7) shows",
	.purpose = "for llvm-bolt; if not .fdata, for perf2bolt --pa",
	.needs = NEEDS_PROFILE,
	.check_profile = check_bolt,
	.write_profile = write_bolt,
};
