/* The lines of a text file, without what editors and terminals add: line ends, trailing blanks,
 * byte-order marks, colours and no-break spaces. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"

enum { LONGEST_LINE = 1 << 20 }; /* a longer one comes in pieces */

/* To begin with, set the file and leave the rest zero. */
struct lines {
	const struct file *file;
	uint64_t offset;	    /* of what is not yet in the window */
	uint64_t number;	    /* of the last line, from 1 */
	bool is_overwritten;	    /* somewhere so far, with zeros or 0xff, as a failing disk leaves them */
	uint64_t first_overwritten; /* the offset of that */
	bool is_damaged;	    /* the last line holds such bytes */
	struct buffer window;
	size_t taken;
	bool is_in_line; /* the last line had no line end */
	char line_end;	 /* once the start has been seen */
};

/* Good until the next call. NULL at the end, and on failure, which sets the error. */
char *lines_next(struct lines *, struct error *);

/* Trims the bytes from `start` to `end` in the same way. Writes a NUL at `end` or before. */
char *line_trim(char *start, char *end);

/* What ends the lines of a text that starts so. */
char line_end_in(const char *start, size_t size);
