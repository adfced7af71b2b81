#include "input/memprof/programs.h"

#include "symbols/find/elf_search.h"

/* NULL if there is none of that build id. */
static struct program *find_by_id(struct programs *programs, const char *profile_path,
				  const struct build_id *id)
{
	vector_each (known, &programs->all) /* so that a folder of profiles costs one search */
		if (build_id_matches(&(*known)->build_id, id))
			return *known;
	struct file_query query = {.role = FILE_PROGRAM, .build_id = *id, .neighbour = profile_path};
	struct elf_file file;
	return find_program(&programs->finders, query, &file) ? programs_add_file(programs, &file) : NULL;
}

static struct program *add_missing(struct programs *programs, const struct build_id *id)
{
	AUTO_FREE char *name = format_text("build-id-%s", id->size ? show_build_id(id).text : "none");
	return programs_add(programs, PROGRAM_FILE, name, id);
}

struct program *memprof_library(struct recording_set *set, const char *profile_path,
				const struct build_id *id)
{
	struct program *program = find_by_id(set->programs, profile_path, id);
	return program ? program : add_missing(set->programs, id);
}

/* NULL unless there is exactly one. */
static const char *given_executable(const struct finders *finders)
{
	const char *found = NULL;
	vector_each (binary, &finders->binaries) {
		if (!binary->is_executable)
			continue;
		if (found)
			return NULL;
		found = binary->path;
	}
	return found;
}

struct program *memprof_main_program(struct recording_set *set, const char *profile_path,
				     const struct build_id *id)
{
	const char *given = given_executable(&set->programs->finders);
	if (!given)
		return memprof_library(set, profile_path, id);
	vector_each (binary, &set->programs->finders.binaries)
		if (build_id_matches(&binary->build_id, id))
			return memprof_library(set, profile_path, id);
	if (!id->size)
		warnings_add(
			set->warnings, "unchecked_binary",
			"%s has no build id for its program, so %s is taken on trust; link with -Wl,--build-id",
			profile_path, given);
	return programs_add(set->programs, PROGRAM_FILE, given, id);
}
