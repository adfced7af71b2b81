/* Sites: the instructions that have a cost, each in its function. A trace reaches them through ranges of
 * straight code, whose costs are shared out at the end. */
#pragma once

#include "base/arena.h"
#include "recording/code.h"

struct cost {
	uint64_t weight;
	uint64_t count; /* of instructions in a trace, and otherwise of samples */
};

/* Both are stored at once. gcc copies a cost with one load, which would stall after two stores. */
static inline void cost_add(struct cost *sum, struct cost cost)
{
	typedef uint64_t pair __attribute__((vector_size(sizeof *sum)));
	pair both;
	memcpy(&both, sum, sizeof both);
	both += (pair){cost.weight, cost.count};
	memcpy(sum, &both, sizeof both);
}

struct site {
	function_id function; /* never an inlined one */
	uint32_t number;      /* once finished, its index among all */
	struct program
		*program; /* NULL if there is no address: the site then stands for the whole function */
	uint64_t address;
	struct cost cost; /* its own, and that of any stub or hidden function that it calls */

	/* Only from a trace. */
	uint64_t runs, times_taken;
	struct site *next; /* the instruction after it, once that has run */
	uint8_t size;	   /* 0 until it is decoded */
	bool is_conditional;

	struct call_cost *last_call; /* from here, or NULL; it spares code_costs.c a look-up */
};

/* Whether it stands for a frame that is no code, such as [syscall]. */
static inline bool site_is_made_up(const struct functions *functions, const struct site *site)
{
	return !site->program && !function_get(functions, site->function)->program;
}

struct range_cost {
	struct site *first, *last;

	/* For site_tree.c: the weight that is pooled, and the leaf that got the last of the rest. */
	uint64_t pooled;
	uint32_t last_node, last_leaf;

	function_id function;
	uint32_t instructions;
	uint64_t runs, times_taken, weight;
	bool is_in_plt; /* the section of that very name; known only for a hidden stub */
};

/* Set `functions`, and leave the rest zero. */
struct sites {
	struct functions *functions;
	VECTOR(struct site *) all; /* once finished, by program, function and address */
	VECTOR(struct range_cost *) ranges;
	VECTOR(struct site_page *) pages;
	struct site_page *last_page;
	struct map pages_by_address, ranges_by_start;
	struct instruction_decoder decoder;
	struct arena arena;
};

struct site *sites_find(struct sites *, function_id, struct program *, uint64_t address);
struct range_cost *sites_find_range(struct sites *, const struct code_range *);

/* Adds the costs of the ranges to their sites, and sorts these. */
void sites_finish(struct sites *);
void sites_free(struct sites *);

/* A trace does not time single instructions, so those of a range get equal shares. */
static inline uint64_t share_of_weight(uint64_t weight, uint32_t instructions, uint32_t index)
{
	return weight / instructions + (index < weight % instructions);
}
