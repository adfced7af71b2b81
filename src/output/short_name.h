/* Shortens a function's name for a place that has little room. The parts that say least go first: the return
 * type, template arguments, parameters, and then scopes from the outside in. The function's own name goes
 * last. */
#pragma once

#include "base/buffer.h"

struct short_names {
	char **at;
	size_t count, capacity;
};

/* The name itself, and then ever shorter forms of it, all printable. */
struct short_names short_names_of(const char *text);
void short_names_free(struct short_names *);

/* Appends the longest form that has at most `width` characters, or else the start of the shortest and "..".
 * Returns how many characters that was. */
size_t add_short_name(struct buffer *, const char *name, size_t width);

/* The same for text that is no function's name, which can only be cut. */
size_t add_cut_text(struct buffer *, const char *text, size_t width);

/* How many characters UTF-8 text has. */
size_t text_width(const char *text);
