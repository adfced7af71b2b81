/* Finds the file of a program that a recording names, and checks that it is the recorded build. */
#pragma once

#include "symbols/find/search.h"

struct wanted_file {
	const char *path; /* as recorded */
	const struct build_id *build_id;
	char *mismatch; /* out: the first file that had the name but another build id */
};

/* Of a recorded path's base name, less the " (deleted)" that the kernel adds once the file is gone. */
size_t recorded_name_length(const char *path);

bool locate_program(const struct search_paths *, struct wanted_file *, struct elf_file *found);

/* The vDSO belongs to the kernel that was running: without a build id, the caller must know it to be this
 * one. */
bool locate_vdso(const struct search_paths *, const struct build_id *, bool is_this_kernel,
		 struct elf_file *found);

/* A vmlinux of that build id, in perf's cache or where distributions put that of `release`. */
bool locate_vmlinux(const struct search_paths *, const struct build_id *, const char *release,
		    struct elf_file *found);
