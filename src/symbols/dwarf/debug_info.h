/* A program's DWARF, opened when first asked for. Whoever uses it holds the program's lock, since libdw
 * is not safe for threads. */
#pragma once

#include "base/map.h"
#include "symbols/dwarf/source_files.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/search.h"

#include <elfutils/libdw.h>

struct program;

struct debug_info {
	bool is_opened;
	Dwarf *dwarf, *shared_dwarf; /* NULL if there is none; the second is what dwz factored out */
	struct elf_file file, shared_file;
	char *real_path;       /* of `file`, without links, from which libdw looks for .dwo files */
	struct rejection loss; /* the first file of it that is missing or cannot be read */
	struct map files_by_unit;
};

/* NULL if the program, which is loaded, has none. */
Dwarf *debug_info_open(struct program *);
void debug_info_close(struct debug_info *);

/* `reason` completes a sentence that starts with the path. */
void debug_info_note_loss(struct debug_info *, const char *path, const char *reason);

/* The entry that holds a unit's contents: for a skeleton, that of its .dwo file if it is found. */
Dwarf_Die debug_info_whole_unit(struct program *, Dwarf_Die unit);

/* The attribute's text, looked for in the entry's abstract origin and declaration too, or NULL. */
const char *debug_info_text(Dwarf_Die *, unsigned attribute);

/* Reads the head of a unit's line table. False if it has none, or it is damaged. */
bool debug_info_line_header(const struct debug_info *, Dwarf_Die *unit, struct source_files *,
			    struct line_program *);

/* The path of one of a unit's files, to be freed. */
char *debug_info_file_path(Dwarf_Die *unit, const struct source_file *);

/* The path of the file that an entry's DW_AT_decl_file or DW_AT_call_file names, to be freed; or NULL. */
char *debug_info_source_path(struct debug_info *, Dwarf_Die *, unsigned which);
