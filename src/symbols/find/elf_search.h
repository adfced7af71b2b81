/* Searches for ELF files: which of the finders' candidates is the recorded build. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/find/search.h"

/* For accept(): opens the candidate if it has code and the query's build id. If the query has none, the right
 * name will do. */
bool accept_program(struct file_query *, const struct offered_file *, struct elf_file *);

/* Searches with that test alone. */
bool find_program(struct finders *, struct file_query, struct elf_file *found);

/* The separate debug file of `program`, which was recorded at `path`. */
bool find_debug_file(struct finders *, const char *path, const struct elf_file *program,
		     struct elf_file *found, struct rejection *);

/* The file that dwz made of what `debug_file` has in common with others, which it links to by `link`. */
bool find_shared_debug_file(struct finders *, const struct elf_file *debug_file, const char *link,
			    const struct build_id *, struct elf_file *found);
