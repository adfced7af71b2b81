/* What a program's exception tables say: where each function lies (.eh_frame), and where an exception
 * that passes through a call lands (.gcc_except_table). Both survive stripping. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

/* Bytes of a program, and the address of the first. */
struct located_bytes {
	struct cursor bytes;
	uint64_t address;
	bool is_64_bit;
};

struct frame_description {
	uint64_t start, end;
	uint64_t call_site_table; /* its address, or 0 */
};

struct frame_descriptions {
	struct frame_description *at;
	size_t count, capacity;
};

/* Appends the descriptions in an .eh_frame section, passing over those that are damaged. */
void eh_frame_read(struct located_bytes section, struct frame_descriptions *);

struct call_site {
	uint64_t start, end, landing_pad;
};

struct call_sites {
	struct call_site *at;
	size_t count, capacity;
};

/* Appends the sites that have a landing pad, from the table of the function at `function_start`. */
void eh_call_sites_read(struct located_bytes table, uint64_t function_start, struct call_sites *);
