/* Where the files of the recorded machine are on this one. A path from a recording is not trusted: only
 * regular files are opened, and with a symfs none outside it. */
#pragma once

#include "symbols/elf/elf_file.h"

struct search_paths {
	const char *symfs;	 /* or NULL; likewise the next three */
	const char *buildid_dir; /* perf's cache; by default ~/.debug, or .debug in the symfs */
	const char *vmlinux, *kallsyms;
	VECTOR(const char *) debug_dirs; /* besides /usr/lib/debug */
	VECTOR(const char *) binaries;
};

/* Opens a path of the recorded machine, or returns -1. `*opened` is its path here, to be freed. */
int locate_recorded_path(const struct search_paths *, const char *path, char **opened);

/* The same for a file that is no program, which may also be given as a binary or lie in the symfs's top. */
int locate_recorded_file(const struct search_paths *, const char *path, char **opened);

/* Opens `member` ("elf", "debug", "vdso", "kallsyms") of an entry in perf's cache, likewise. */
int locate_in_cache(const struct search_paths *, const struct build_id *, const char *member, char **opened);

/* FOLDER/.build-id/xx/yyyySUFFIX, to be freed. */
char *path_by_build_id(const char *folder, const struct build_id *, const char *suffix);

/* An ELF file: by a path that the user gave, by one of the recorded machine, or in perf's cache. */
bool open_given(struct elf_file *, const char *path);
bool open_recorded(struct elf_file *, const struct search_paths *, const char *path);
bool open_cached(struct elf_file *, const struct search_paths *, const struct build_id *, const char *member);

/* Closes a file that is not the one sought. */
static inline bool keep_if(struct elf_file *file, bool condition)
{
	if (!condition)
		elf_file_close(file);
	return condition;
}

static inline bool keep_same_build(struct elf_file *file, const struct build_id *id)
{
	return keep_if(file, build_id_matches(id, &file->build_id));
}
