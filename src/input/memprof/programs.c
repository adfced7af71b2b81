#include "input/memprof/programs.h"

#include "base/text.h"

#include <dirent.h>

static const char *const library_folders[] = {
	"/usr/lib/x86_64-linux-gnu/",
	"/lib/x86_64-linux-gnu/",
	"/usr/lib/aarch64-linux-gnu/",
	"/usr/lib64/",
	"/lib64/",
	"/usr/lib/",
	"/usr/local/lib/",
};

static uint64_t key_of(struct memprof_programs *cache, const struct build_id *id)
{
	return (uintptr_t)names_intern_text(&cache->set->names, show_build_id(id).text);
}

static void remember_path(struct memprof_programs *cache, const struct build_id *id, const char *path)
{
	if (!id->size)
		return;
	struct map_entry *entry = map_put(&cache->paths_by_id, key_of(cache, id), 0);
	if (!entry->pointer)
		entry->pointer = (void *)names_intern_text(&cache->set->names, path);
}

static void remember_file(struct memprof_programs *cache, int descriptor, const char *path)
{
	struct elf_file file;
	if (elf_file_open(&file, descriptor, path) && elf_file_has_code(&file))
		remember_path(cache, &file.build_id, path);
	elf_file_close(&file);
}

static void add_folder_of(struct memprof_programs *cache, const char *path)
{
	vector_push(&cache->folders, format_text("%.*s", (int)(base_name(path) - path), path));
}

void memprof_programs_init(struct memprof_programs *cache, struct recording_set *set,
			   const char *profile_name)
{
	const struct search_paths *search = set->programs->search;
	*cache = (struct memprof_programs){set, profile_name};
	vector_each (binary, &search->binaries) {
		remember_file(cache, open_regular(*binary), *binary);
		if (!search->symfs)
			add_folder_of(cache, *binary);
	}
	vector_each (program, &set->programs->all) /* so that a folder of profiles costs one search */
		remember_path(cache, &(*program)->build_id, (*program)->path);
	add_folder_of(cache, search->symfs ? "/." : profile_name);
	for (size_t i = 0; i < COUNT_OF(library_folders); i++)
		vector_push(&cache->folders, copy_text(library_folders[i]));
}

void memprof_programs_deinit(struct memprof_programs *cache)
{
	vector_each (folder, &cache->folders)
		free(*folder);
	vector_free(&cache->folders);
	map_free(&cache->paths_by_id);
}

static int may_be_program(const struct dirent *entry)
{
	return (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) && !ends_with(entry->d_name, ".a") &&
	       !ends_with(entry->d_name, ".o");
}

static void search_folder(struct memprof_programs *cache, const char *folder)
{
	const struct search_paths *search = cache->set->programs->search;
	AUTO_FREE char *local = format_text("%s%s.", search->symfs ? search->symfs : "", folder);
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(local, &entries, may_be_program, versionsort);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = format_text("%s%s", folder, entries[i]->d_name);
		AUTO_FREE char *opened = NULL;
		remember_file(cache, locate_recorded_path(search, path, &opened), path);
		free(entries[i]);
	}
}

static const char *known_path(struct memprof_programs *cache, const struct build_id *id)
{
	return map_get_pointer(&cache->paths_by_id, key_of(cache, id), 0);
}

struct program *memprof_library(struct memprof_programs *cache, const struct build_id *id)
{
	while (id->size && !known_path(cache, id) && cache->folders_searched < cache->folders.count)
		search_folder(cache, cache->folders.at[cache->folders_searched++]);
	AUTO_FREE char *stand_in = format_text("build-id-%s", id->size ? show_build_id(id).text : "none");
	const char *path = known_path(cache, id);
	return programs_add(cache->set->programs, PROGRAM_FILE, path ? path : stand_in, id);
}

static bool is_executable(const char *path)
{
	struct elf_file file;
	struct elf_section section;
	bool is_one = elf_file_open(&file, open_regular(path), path) &&
		      (file.header.e_type == ET_EXEC || elf_file_find_section(&file, ".interp", &section)) &&
		      !strstr(base_name(path), ".so");
	elf_file_close(&file);
	return is_one;
}

/* NULL unless there is exactly one. */
static const char *given_executable(const struct search_paths *search)
{
	const char *found = NULL;
	vector_each (binary, &search->binaries) {
		if (!is_executable(*binary))
			continue;
		if (found)
			return NULL;
		found = *binary;
	}
	return found;
}

struct program *memprof_main_program(struct memprof_programs *cache, const struct build_id *id)
{
	struct recording_set *set = cache->set;
	const char *given = known_path(cache, id) ? NULL : given_executable(set->programs->search);
	if (!given)
		return memprof_library(cache, id);
	if (!id->size)
		warnings_add(
			set->warnings, "unchecked_binary",
			"%s has no build id for its program, so %s is taken on trust; link with -Wl,--build-id",
			cache->profile_name, given);
	return programs_add(set->programs, PROGRAM_FILE, given, id);
}
