/* The source files that debug info names: where they are on this machine, what they say, and whether they are
 * still what was compiled. For one thread. */
#pragma once

#include "symbols/program.h"

enum source_status {
	SOURCE_MISSING,
	SOURCE_DIFFERS,	 /* from its checksum in the debug info */
	SOURCE_IS_NEWER, /* than the program, which has no checksum for it */
	SOURCE_FOUND,
};

struct source_text {
	const char *path; /* on this machine if it was found, and otherwise as it was compiled */
	enum source_status status;
	const struct program *program; /* the first that named it, or one that it does not fit */
	const char *compiled_path;
	bool is_read;
	struct buffer text; /* with a NUL in place of each line break */
	VECTOR(size_t) line_starts;
};

/* All zeros is an empty set. */
struct sources {
	VECTOR(struct source_text *) all; /* in order of first use */
	struct map by_name, by_path;
	struct names paths;
};

/* The file that one of the program's source positions names, or NULL for NULL. A file that is named in
 * several ways is still one. */
struct source_text *sources_find(struct sources *, struct program *, const char *file);
void sources_free(struct sources *);

/* The text of a line, counted from 1. NULL if there is none, or if the file is known not to be the compiled
 * one. */
const char *source_text_line(struct source_text *, unsigned line);
