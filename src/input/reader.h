/* The kinds of input. A new one is a file of its own, and a row in reader.c. */
#pragma once

#include "input/input.h"

enum { RECOGNITION_SIZE = 256 << 10 };

struct reader {
	/* Sees the first RECOGNITION_SIZE bytes, or all there are. */
	bool (*recognizes)(struct cursor start);

	/* One of these two. The second, for files that can continue each other, gets all of its kind. */
	bool (*read)(struct recording_set *, const struct file *, struct error *);
	bool (*read_together)(struct recording_set *, const struct input *const *, size_t count,
			      const struct input *only, struct error *);
};

/* NULL if it is no input. */
const struct reader *reader_for(struct cursor start);
