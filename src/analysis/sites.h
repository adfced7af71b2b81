/* Sites: the instructions that have a cost, each in its function. A trace reaches them through ranges of
 * straight code, whose costs are shared out at the end. */
#pragma once

#include "base/arena.h"
#include "recording/code.h"

struct cost {
	uint64_t weight;
	uint64_t count; /* of instructions in a trace, and otherwise of samples */
};

static inline void cost_add(struct cost *sum, struct cost cost)
{
	sum->weight += cost.weight;
	sum->count += cost.count;
}

struct site {
	function_id function; /* never an inlined one */
	uint32_t number;      /* in order of appearance, which is the same at any number of jobs */
	struct program
		*program; /* NULL if there is no address: the site then stands for the whole function */
	uint64_t address;
	struct cost cost; /* its own, and that of any stub or hidden function that it calls */

	/* Only from a trace. */
	uint64_t runs, times_taken;
	struct site *next; /* the instruction after it, once that has run */
	uint8_t size;	   /* 0 until it is decoded */
	bool is_conditional;
};

struct range_cost {
	struct site *first, *last;
	uint64_t runs, weight;
	uint32_t instructions;
	bool ends_in_taken_branch;
};

/* Set `functions`, and leave the rest zero. */
struct sites {
	struct functions *functions;
	VECTOR(struct site *) all; /* once finished, by program, function and address */
	VECTOR(struct range_cost *) ranges;
	struct map by_address, ranges_by_start;
	struct instruction_decoder decoder;
	struct arena arena;
};

struct site *sites_find(struct sites *, function_id, struct program *, uint64_t address);
struct range_cost *sites_find_range(struct sites *, const struct code_range *);

/* Adds the costs of the ranges to their sites, and sorts these. */
void sites_finish(struct sites *);
void sites_free(struct sites *);

/* The order of finished sites. It does not depend on the ids of functions. */
int sites_compare(struct functions *, const struct site *, const struct site *);

/* A trace does not time single instructions, so those of a range get equal shares. */
static inline uint64_t share_of_weight(uint64_t weight, uint32_t instructions, uint32_t index)
{
	return weight / instructions + (index < weight % instructions);
}
