/* Writes what llvm-profgen --perfscript reads: a mapping, which puts the program where it was linked, then
 * samples, each under its repeat count. Without call stacks, all that llvm-profgen takes from a sample is
 * each branch and the range after it. So each of those is written once, and the file stays small. */
#include "base/text.h"
#include "output/format.h"
#include "pgo/context_samples.h"
#include "pgo/dwarf_version.h"
#include "symbols/dwarf/inlines.h"

#include <inttypes.h>

enum { LONGEST_WORD = 32 };

static char *put_address(char *out, uint64_t address)
{
	return put_hex(out, is_inside(address) ? address : 1); /* where no program has code */
}

static void write_sample(void *context, const struct context_sample *context_sample, uint64_t count)
{
	struct destination *destination = context;
	char *out = buffer_room(&destination->own.bytes,
				(3 + context_sample->stack.count + context_sample->branches.count) *
					LONGEST_WORD);
	out = stpcpy(put_decimal(out, count), "\n");
	vector_each (frame, &context_sample->stack)
		out = stpcpy(put_address(stpcpy(out, "\t"), *frame), "\n");
	if (!context_sample->stack.count)
		out = put_address(stpcpy(out, " "), context_sample->branches.at[1]);
	for (size_t i = 0; i < context_sample->branches.count; i += 2) {
		out = put_address(stpcpy(out, " 0x"), context_sample->branches.at[i]);
		out = put_address(stpcpy(out, "/0x"), context_sample->branches.at[i + 1]);
		out = stpcpy(out, "/-/-/-/0");
	}
	*out++ = '\n';
	buffer_commit(&destination->own.bytes, out);
	destination_spill(destination);
}

/* The range is ended by a branch out of the program, which llvm-profgen does not count. */
static void write_step(struct destination *destination, struct step step)
{
	uint64_t branches[] = {step.end, OUTSIDE, step.from, step.to};
	size_t skipped = is_inside(step.end) ? 0 : 2;
	struct context_sample context_sample = {
		.branches = {.at = branches + skipped, .count = COUNT_OF(branches) - skipped}};
	if (is_inside(step.to))
		write_sample(destination, &context_sample, step.count);
}

struct trimmer {
	struct destination *destination;
	struct program *program;
	struct map verdicts; /* by return address */
};

static bool has_source(struct trimmer *trimmer, uint64_t return_address)
{
	enum { HAS_SOURCE = 1, HAS_NONE };
	struct map_entry *verdict = map_put(&trimmer->verdicts, return_address, 0);
	if (!verdict->value)
		verdict->value =
			program_has_source(trimmer->program, return_address - 1) ? HAS_SOURCE : HAS_NONE;
	return verdict->value == HAS_SOURCE;
}

/* llvm-profgen drops a sample whose stack has a caller without DWARF, as a static program's _start is. */
static void write_trimmed(void *context, const struct context_sample *whole, uint64_t count)
{
	struct trimmer *trimmer = context;
	struct context_sample context_sample = *whole;
	for (size_t i = 1; i < context_sample.stack.count; i++)
		if (is_inside(context_sample.stack.at[i]) && !has_source(trimmer, context_sample.stack.at[i]))
			context_sample.stack.count = i;
	write_sample(trimmer->destination, &context_sample, count);
}

static bool write_context_samples(const struct profile *profile, struct destination *destination,
				  struct error *error)
{
	struct elf_section probes; /* which stand in for DWARF */
	if (elf_file_find_section(&profile->program->file, ".pseudo_probe", &probes))
		return context_samples_read(profile, (struct context_sample_sink){write_sample, destination},
					    error);
	struct trimmer trimmer = {destination, profile->program};
	bool is_fine =
		context_samples_read(profile, (struct context_sample_sink){write_trimmed, &trimmer}, error);
	map_free(&trimmer.verdicts);
	return is_fine;
}

static void write_mapping(struct buffer *out, const struct profile *profile, const char *name)
{
	struct load_segment code = profile_first_page(profile, true);
	buffer_printf(
		out, "PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64 " 00:00 0 0]: r-xp ",
		code.address, code.size, code.offset);
	add_printable(out, name);
	buffer_add_byte(out, '\n');
}

static bool write_perfscript(struct profile_output output, struct destination *destination,
			     struct error *error)
{
	const struct profile *profile = output.profile;
	write_mapping(&destination->own.bytes, profile, base_name(profile->path));
	if (profile->program->kind == PROGRAM_KERNEL)
		write_mapping(&destination->own.bytes, profile, "[kernel.kallsyms]_text");
	if (profile->context_samples)
		return write_context_samples(profile, destination, error);

	struct steps steps = profile_steps(profile);
	vector_each (step, &steps)
		write_step(destination, *step);
	vector_free(&steps);
	struct rows addresses = profile_lacks_ranges(profile) ? profile_addresses(profile) : (struct rows){0};
	vector_each (row, &addresses)
		write_step(destination, (struct step){NOWHERE, row->first, row->first, row->count});
	vector_free(&addresses);
	return true;
}

static bool check_perfscript(struct profile_output output, struct warnings *warnings,
			     struct error *error UNUSED)
{
	const struct profile *profile = output.profile;
	profile_require_dwarf(profile, warnings);
	if (profile->context_samples && profile->stackless_total)
		warnings_add(
			warnings, "mixed_profile",
			"%s branches in %s have no call stack and are left out of the perfscript output, since others have one; "
			"convert those recordings apart, or use the profgen output",
			show_count(profile->stackless_total).text, profile->path);
	return true;
}

const struct format perfscript_format = {
	.name = "perfscript",
	.suffixes = {".perfscript"},
	.how_to_open = "give it to llvm-profgen --perfscript",
	.purpose = "for llvm-profgen --perfscript",
	.needs = NEEDS_PROFILE | NEEDS_CONTEXT_SAMPLES,
	.check_profile = check_perfscript,
	.write_profile = write_perfscript,
};
