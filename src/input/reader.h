/* The kinds of input. A new one is a file of its own, and a row in reader.c. */
#pragma once

#include "base/unpack.h"
#include "input/input.h"

struct reader {
	/* Sees the first RECOGNITION_SIZE bytes, or all there are. */
	file_recognizer *recognizes;
	bool is_text; /* that another program printed from a recording */

	/* Exactly one is set. read_together() is for files that can continue each other: it gets all the
	 * inputs of its kind at once. */
	bool (*read)(struct recording_set *, const struct file *, struct error *);
	bool (*read_together)(struct recording_set *, const struct input *const *, size_t count,
			      struct split *, struct error *);
};

/* The reader for a file that starts so, or NULL if it is no recording. */
const struct reader *reader_for(struct cursor start);
