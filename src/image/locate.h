/* Finds on this machine the file of a program that a recording names. A path from a recording is not
 * trusted: only regular files are opened, and with a symfs none outside it. */
#pragma once

#include "base/buffer.h"
#include "image/elf_file.h"

struct search_paths {
	const char *symfs;	 /* or NULL; likewise the next three */
	const char *buildid_dir; /* perf's cache; by default ~/.debug, or .debug in the symfs */
	const char *vmlinux, *kallsyms;
	VECTOR(const char *) debug_dirs; /* besides /usr/lib/debug */
	VECTOR(const char *) binaries;
};

struct wanted_file {
	const char *path; /* as recorded */
	const struct build_id *build_id;
	char *mismatch; /* out: the first file that had the name but another build id */
};

/* Opens a path of the recorded machine, or returns -1. `*opened` is its path here, to be freed. */
int locate_recorded_path(const struct search_paths *, const char *path, char **opened);

/* The same for a file that is no program, which may also be given as a binary or lie in the symfs's top. */
int locate_recorded_file(const struct search_paths *, const char *path, char **opened);

/* Reads all that is in `descriptor`, whatever size it claims, and closes it. False if it is -1. */
bool read_whole(int descriptor, struct buffer *);

/* Opens `member` ("elf", "debug", "vdso", "kallsyms") of an entry in perf's cache, likewise. */
int locate_in_cache(const struct search_paths *, const struct build_id *, const char *member, char **opened);

bool locate_program(const struct search_paths *, struct wanted_file *, struct elf_file *found);

/* The vDSO belongs to the kernel that was running: without a build id, the caller must know it to be this
 * one. */
bool locate_vdso(const struct search_paths *, const struct build_id *, bool is_this_kernel,
		 struct elf_file *found);

/* The separate debug file of `program`, which was recorded at `path`. */
bool locate_debug_file(const struct search_paths *, const char *path, const struct elf_file *program,
		       struct elf_file *found);

/* The file that dwz made of what `debug_file` has in common with others, which it links to by `path`. */
bool locate_shared_debug_file(const struct search_paths *, const struct elf_file *debug_file,
			      const char *path, const struct build_id *, struct elf_file *found);

/* A vmlinux of that build id, in perf's cache or where distributions put that of `release`. */
bool locate_vmlinux(const struct search_paths *, const struct build_id *, const char *release,
		    struct elf_file *found);
