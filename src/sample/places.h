/* What lies at an address of a sampled thread. Samples meet the same few addresses again and again, so
 * the answers are cached; a full cache starts afresh, which keeps memory flat. */
#pragma once

#include "image/unwind_rules.h"
#include "recording/recording.h"

struct place {
	struct program *program; /* NULL if nothing is mapped there */
	uint64_t address;	 /* in the program */
	const struct unwind_rule *rule;
	bool has_sought_rule;
	uint32_t count;
	function_id functions[]; /* innermost first: those inlined, and then the one they lie in */
};

struct places {
	bool hides_inlined;
	const struct thread *thread;
	uint64_t time, user_key, kernel_key;
	struct map by_view_and_address;
	struct arena arena;
};

/* Sets the thread and the time of the questions that follow. Earlier answers are void. */
void places_visit(struct places *, const struct thread *, uint64_t time);
struct place *places_find(struct places *, uint64_t address, bool is_in_kernel);

/* How to find the caller from there, or NULL. */
const struct unwind_rule *place_rule(struct place *);
void places_free(struct places *);
