/* Where the code of a FreeBSD program lies. A log gives one address for a file, and never a length,
 * so the rest comes from the file itself. */
#pragma once

#include "recording/builder.h"

struct code_range {
	uint64_t address, size, offset;
};

struct pmclog_image {
	const char *path;	 /* under the recorded machine's root */
	const char *interpreter; /* or NULL */
	bool is_movable;
	uint64_t entry;
	uint64_t lowest_address;	/* of code or data */
	VECTOR(struct code_range) code; /* empty if the file was not found */
};

struct pmclog_images {
	struct recording_set *set;
	struct map by_name;
};

/* `name` is a path, or for the kernel and its modules perhaps only a file's name. */
const struct pmclog_image *pmclog_image(struct pmclog_images *, const char *name, bool is_of_kernel);
void pmclog_images_free(struct pmclog_images *);
