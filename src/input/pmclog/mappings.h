/* Turns a log's execs and mappings into those of the recording. */
#pragma once

#include "input/pmclog/images.h"
#include "input/pmclog/records.h"

/* Mappings that can meet in one address space share a family: a fork keeps it, and an exec starts one. */
struct mapping_start {
	uint64_t family, address;
};

struct pmclog_mappings {
	struct builder *builder;
	unsigned version;
	struct pmclog_images images;
	VECTOR(struct mapping_start) starts;
	bool are_starts_sorted;
	struct map later_segments; /* by family and address: the image whose further code lies there */
	const char *first_unplaced;
	size_t unplaced_count;
};

/* Both take a PMCLOG_MAP or a PMCLOG_EXEC. Every one is foreseen before the first is added. */
void pmclog_mappings_foresee(struct pmclog_mappings *, const struct pmclog_record *, uint64_t family);
void pmclog_mappings_add(struct pmclog_mappings *, const struct pmclog_record *, uint64_t family);

/* Warns of what could not be placed, and frees the rest. */
void pmclog_mappings_finish(struct pmclog_mappings *);
