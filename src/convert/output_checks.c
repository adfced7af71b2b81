#include "convert/output_checks.h"

#include "base/file.h"
#include "base/text.h"

#include <elf.h>
#include <libgen.h>

/* A file, or for one that is yet to be, its folder and its name there. */
struct output_place {
	struct stat status;
	const char *name;
	bool is_known;
};

static struct output_place place_of_descriptor(int descriptor)
{
	struct output_place place = {.name = ""};
	place.is_known = fstat(descriptor, &place.status) == 0;
	return place;
}

static struct output_place place_of(const char *path, int dash)
{
	if (strcmp(path, "-") == 0)
		return place_of_descriptor(dash);
	AUTO_FREE char *folder = copy_text(path);
	struct output_place place = {0};
	bool exists = stat(path, &place.status) == 0;
	place.name = exists ? "" : base_name(path);
	place.is_known = exists || stat(dirname(folder), &place.status) == 0;
	return place;
}

static bool are_one(struct output_place a, struct output_place b)
{
	return a.is_known && b.is_known && !S_ISCHR(a.status.st_mode) && is_same_file(&a.status, &b.status) &&
	       strcmp(a.name, b.name) == 0;
}

static bool is_side_input(const struct options *options, struct output_place place)
{
	const char *const others[] = {options->search.vmlinux, options->search.kallsyms,
				      options->search.guest_vmlinux, options->search.guest_kallsyms};
	bool is_found = false;
	for (size_t i = 0; i < COUNT_OF(others); i++)
		is_found |= others[i] && are_one(place, place_of(others[i], -1));
	vector_each (path, &options->inputs)
		is_found |= are_one(place, place_of(*path, STDIN_FILENO));
	vector_each (path, &options->gates.baselines)
		is_found |= are_one(place, place_of(*path, -1));
	vector_each (path, &options->search.binaries)
		is_found |= are_one(place, place_of(*path, -1));
	return is_found && S_ISREG(place.status.st_mode);
}

/* Which programs are read shows only later, and no output is meant to replace one. */
static bool is_program(const char *path)
{
	char magic[SELFMAG];
	AUTO_CLOSE int descriptor = strcmp(path, "-") == 0 ? -1 : open_regular(path);
	return descriptor >= 0 && read(descriptor, magic, SELFMAG) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

bool check_output_paths(const struct plan *plan, const struct inputs *inputs, struct error *error)
{
	vector_each (output, &plan->outputs) {
		struct output_place place = place_of(output->path, STDOUT_FILENO);
		if (is_side_input(plan->options, place) || inputs_include(inputs, output->path))
			return fail_usage(
				error,
				"-o %s: that is an input, and would be overwritten; choose another name",
				output->path);
		if (is_program(output->path))
			return fail_usage(
				error,
				"-o %s: that is a program, and would be overwritten; choose another name",
				output->path);
		if (is_recording(output->path) &&
		    !(output->format->samples && is_own_perf_data(output->path)))
			return fail_usage(
				error,
				"-o %s: that is a recording, and would be overwritten; choose another name, or delete it first",
				output->path);
		for (const struct output_request *other = plan->outputs.at; other < output; other++)
			if (are_one(place, place_of(other->path, STDOUT_FILENO)))
				return fail_usage(
					error,
					"-o %s:%s and -o %s:%s go to the same place; give each its own",
					other->format->name, other->path, output->format->name, output->path);
	}
	return true;
}

bool check_for_terminals(const struct outputs *outputs, struct error *error)
{
	vector_each (output, &outputs->list)
		if (output->destination.columns && (output->format->is_binary || output->destination.is_gzip))
			return fail_usage(
				error,
				"-o %s:%s: that is binary, and not for a terminal; name a file, or redirect it",
				output->format->name, output->destination.file.name);
	return true;
}
