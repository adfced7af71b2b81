/* Searches for ELF files: which of the finders' candidates is the recorded build. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/find/search.h"

/* For accept(): opens the candidate if it has code and the query's build id. If the query has none, the right
 * name will do. */
bool accept_program(struct file_query *, const struct offered_file *, struct elf_file *);

/* Searches with that test alone. */
bool find_program(struct finders *, struct file_query, struct elf_file *found);

/* The separate debug file of `program`, which the query has found. */
bool find_debug_file(struct finders *, struct file_query, const struct elf_file *program,
		     struct elf_file *found);

/* The file that dwz made of what the query's neighbour has in common with others, by its link and build id.
 */
bool find_shared_debug_file(struct finders *, struct file_query, struct elf_file *found);
