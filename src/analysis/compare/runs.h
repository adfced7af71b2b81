/* One side of a comparison: the call tree of each run of a benchmark. It knows functions only by name, so it
 * outlives its conversion, and can be stored in a file. */
#pragma once

#include "analysis/settings.h"
#include "base/names.h"

struct run_function {
	const char *name, *program;
	const char *ifunc; /* of which it is a variant, where its program's symbols tell; else "" */
};

struct run_node {
	uint32_t function, depth;
	uint64_t self, calls;
	uint64_t samples; /* a wait is measured, and is no sample */
	uint64_t callees; /* only in a run without stacks: the weight below the function, if that is known */
	bool is_tail_call;
};

struct run {
	VECTOR(struct run_node) nodes; /* depth first; a table has only depth 0 */
};

/* All zeros is empty. Its texts are interned in `names`. */
struct runs {
	enum weight weight;
	const char *event; /* the sampled one; NULL for a trace, and where a table does not say */
	bool is_event_a_clock, has_calls, lacks_stacks;
	const char *selection; /* the options that it was made with; NULL for none, or in an older table */

	const char *loss; /* these two are as in struct data_loss */
	double loss_percent;

	VECTOR(struct run) list;
	VECTOR(struct run_function) functions;
	struct map numbers; /* of the functions, from 1 */
	struct names names;
};

enum { MOST_RUNS = 10000 };

/* The index of the function, which is added if it is new. Its texts are copied. */
uint32_t runs_add_function(struct runs *, struct run_function);

/* Its index, or UINT32_MAX. */
uint32_t runs_find_function(const struct runs *, const char *name, const char *program);

/* Moves the runs of `more`, which must be of the same weight and event. */
void runs_merge(struct runs *, struct runs *more);
void runs_free(struct runs *);

/* The mean weight of a sample, or 0 if everything was counted. A table does not say, and is taken to have the
 * period `assumed`, unless its weights are all multiples of a longer one. */
double runs_period(const struct runs *, double assumed);
