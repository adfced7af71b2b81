/* Turns a log's execs and mappings into those of the recording. */
#pragma once

#include "input/pmclog/images.h"
#include "input/pmclog/records.h"

/* `space` numbers the address spaces: an exec starts a new one, and a forked child keeps its parent's. */
struct mapping_start {
	uint64_t space, address;
};

struct pmclog_mappings {
	struct builder *builder;
	unsigned version;
	struct pmclog_images images;
	VECTOR(struct mapping_start) starts;
	bool are_starts_sorted;
	struct map later_segments; /* by space and address: the image whose second or later segment is already
				      mapped there */
	const char *first_unplaced;
	size_t unplaced_count;
};

/* Both take a PMCLOG_MAP or a PMCLOG_EXEC. The starts of all mappings must be noted before the first is
 * added, since a mapping whose file is missing ends where the next one starts. */
void pmclog_mappings_note_start(struct pmclog_mappings *, const struct pmclog_record *, uint64_t space);
void pmclog_mappings_add(struct pmclog_mappings *, const struct pmclog_record *, uint64_t space);

/* Warns of what could not be placed, and frees the rest. */
void pmclog_mappings_finish(struct pmclog_mappings *);
