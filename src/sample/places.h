/* What lies at an address of a sampled thread. Samples meet the same few addresses again and again, so
 * the answers are cached; a full cache starts afresh, which keeps memory flat. */
#pragma once

#include "recording/recording.h"
#include "symbols/dwarf/unwind_rules.h"
#include "symbols/patterns.h"

/* A place has room for at least so many functions, which lets them be copied without a loop. */
enum { PLACE_ROOM = 8 };

struct place {
	struct program *program; /* NULL if nothing is mapped there */
	uint64_t address;	 /* in the program */
	const struct unwind_rule *rule;
	bool has_sought_rule;
	function_id selected_callee; /* if a call of a selected function ends here, that function */
	uint32_t count;
	function_id functions[]; /* innermost first: those inlined, and then the one they lie in */
};

enum { RECENT_PLACE_BITS = 12 };

struct places {
	bool hides_inlined, ignores_kernel;
	struct patterns *selected; /* those of --function, or NULL */
	uint64_t time, user_key, kernel_key;
	struct space_view user, kernel;
	struct map by_view_and_address, by_program_and_address;
	struct arena arena;
	struct map_entry recent[1 << RECENT_PLACE_BITS]; /* copies from the map, found without probing */
};

/* Sets the thread and the time for places_find(). Places found earlier may be freed. */
void places_visit(struct places *, const struct thread *, uint64_t time);

/* The same for the guest that the thread runs, whose `vcpu` must be known. */
void places_visit_guest(struct places *, const struct thread *, uint64_t time);

/* The slow path of places_find(). */
struct place *places_look_up(struct places *, uint64_t address, bool is_in_kernel);

static inline struct map_entry *places_recent(struct places *places, uint64_t address)
{
	return &places->recent[hash_pair(address, 0) >> (64 - RECENT_PLACE_BITS)];
}

static inline struct place *places_find(struct places *places, uint64_t address, bool is_in_kernel)
{
	const struct map_entry *recent = places_recent(places, address);
	uint64_t key = is_in_kernel ? places->kernel_key : places->user_key;
	return likely(recent->first == key && recent->second == address)
		       ? recent->pointer
		       : places_look_up(places, address, is_in_kernel);
}

/* How to find the caller from there, or NULL. */
const struct unwind_rule *place_rule(struct place *);
void places_free(struct places *);
