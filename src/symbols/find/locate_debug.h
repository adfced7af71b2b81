/* Finds the debug info that was split off a program. */
#pragma once

#include "symbols/find/search.h"

/* The separate debug file of `program`, which was recorded at `path`. */
bool locate_debug_file(const struct search_paths *, const char *path, const struct elf_file *program,
		       struct elf_file *found);

/* The file that dwz made of what `debug_file` has in common with others, which it links to by `path`. */
bool locate_shared_debug_file(const struct search_paths *, const struct elf_file *debug_file,
			      const char *path, const struct build_id *, struct elf_file *found);
