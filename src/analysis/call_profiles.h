/* Profiles single calls of the selected functions: what each spent on each call path. To keep memory flat, it
 * keeps the longest calls and a random sample of the others, stratified by duration so that rare ones stay in
 * it. */
#pragma once

#include "analysis/durations.h"
#include "symbols/hidden.h"
#include "timeline/event.h"

enum time_kind { TIME_IN_USER_CODE, TIME_IN_KERNEL, TIME_WAITING };

/* A function as called from one place in its parent, which comes before it. */
struct profiled_path {
	uint32_t parent; /* its own index, for a selected function */
	function_id function;
	function_id host; /* the function in whose code it first ran: itself, unless it is inlined */
	uint16_t depth;
	uint8_t time_kind;
	bool binds_symbol; /* it is the dynamic loader's, and jumps to the function that was really called */
	struct program *site_program; /* NULL if the call instruction is unknown, or there was none */
	uint64_t site;		      /* an address in that instruction */

	uint64_t last_call; /* the last call to take this path has its cost at `last_cost` */
	size_t last_cost;
};

struct path_cost {
	uint32_t path;
	uint64_t entries;
	uint64_t time, instructions; /* in its own code */
};

struct call_profile {
	const struct thread *thread;
	uint64_t start, duration;
	bool is_first;			/* of its thread */
	VECTOR(struct path_cost) costs; /* by path */
};

struct call_profile_list {
	struct call_profile *at;
	size_t count, capacity;
};

/* The calls whose durations lie within a factor of about 1.4. */
struct stratum {
	uint64_t call_count;
	struct call_profile_list sample;
};

enum { STRATA = 128 };

/* One function, with its clones. */
struct profiled_function {
	const char *name;
	uint32_t path;
	struct durations durations;
	uint64_t first_call_count;
	struct call_profile_list longest; /* longest first; they are in no stratum */
	struct stratum strata[STRATA];
};

struct open_call;

/* Set the first four, and leave the rest zero. */
struct call_profiles {
	struct functions *functions;
	struct hidden_functions *hidden; /* or NULL; their costs go to their callers */
	function_id suspended;
	size_t longest_count; /* to keep of each function */

	VECTOR(struct profiled_function *) profiled; /* in order of appearance */
	VECTOR(struct profiled_path) paths;

	struct map by_name, by_function, children, has_called;
	VECTOR(struct open_call) open; /* by thread or track */
	uint64_t call_count;
	size_t cost_count; /* in all samples */
	unsigned halvings; /* of the samples' size, to keep that count down */
};

/* Takes what a call filter that marks calls lets through, with call sites, and with fibers on tracks. */
void call_profiles_add(struct call_profiles *, const struct batch *);

/* Whether a function of that name, or a clone of it, has been profiled. */
bool call_profiles_has(const struct call_profiles *, const char *name);
void call_profiles_free(struct call_profiles *);
