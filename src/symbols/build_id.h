/* The hash by which a linker names its output. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BUILD_ID_CAPACITY = 20 }; /* perf keeps no more */

struct build_id {
	uint8_t bytes[BUILD_ID_CAPACITY];
	uint8_t size; /* 0 if there is none */
};

struct build_id_text {
	char text[2 * BUILD_ID_CAPACITY + 1];
};

struct build_id build_id_from(const void *bytes, size_t size);

/* From the hexadecimal digits that `text` starts with; none unless there are at least eight. */
struct build_id build_id_parse(const char *text);

/* Both exist and are equal. Older perf pads a short one with zeros, which do not count. */
bool build_id_matches(const struct build_id *, const struct build_id *);
struct build_id_text show_build_id(const struct build_id *);
