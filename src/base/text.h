/* String helpers, and the escaping that keeps text from a recording harmless in an output. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix);
const char *base_name(const char *path);

/* `text` with `replacement` for each `mark`, to be freed. */
char *replace_all(const char *text, const char *mark, const char *replacement);

/* Appends `text` as valid UTF-8: a control character or a stray byte is spelled \xNN. */
void add_printable(struct buffer *, const char *text);

/* The same, with each of `special` replaced by the string at its index in `replacements`. */
void add_escaped(struct buffer *, const char *text, const char *special, const char *const *replacements);

/* The same as a JSON string, quotes included. */
void add_json_string(struct buffer *, const char *text);

/* Writes up to 20 digits and returns their end. */
char *put_decimal(char *out, uint64_t value);
char *put_hex(char *out, uint64_t value);

enum { SECOND = 1000 * 1000 * 1000 }; /* in nanoseconds */

/* For people: 1,234,567; 12.3 MB; 4.56 ms; 8123.500000000. Pass `.text` straight to printf. */
struct short_text {
	char text[32];
};

struct short_text show_count(uint64_t count);
struct short_text show_size(uint64_t bytes);
struct short_text show_duration(uint64_t nanoseconds);
struct short_text show_time(uint64_t nanoseconds);

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
