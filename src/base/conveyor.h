/* An ordered work queue. Items go on in order, are worked on in parallel, and are finished one at a
 * time in the order they went on. It has a fixed number of slots, which is what bounds memory.
 *
 * Conveyors share a crew of threads. Whoever would wait for a slot takes up work instead, so a crew
 * of one needs no thread, and one conveyor's finish() may feed another. */
#pragma once

#include "base/vector.h"

#include <pthread.h>
#include <stdbool.h>

struct conveyor;

struct crew {
	unsigned size; /* the thread that made the crew included */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VECTOR(pthread_t) threads;
	VECTOR(struct conveyor *) conveyors;
	bool dismissed;
};

void crew_init(struct crew *, unsigned size);
void crew_deinit(struct crew *);

struct conveyor_steps {
	/* `bench` indexes scratch space: it is below the crew's size, and no other work() has it. */
	void (*work)(void *context, size_t slot, size_t bench);
	void (*finish)(void *context, size_t slot);
	void *context;
};

struct conveyor {
	struct crew *crew;
	struct conveyor_steps steps;
	size_t slot_count;
	size_t loaded, started, finished; /* items so far */
	bool *worked;			  /* by slot */
	VECTOR(size_t) free_benches;
	bool finishing;
};

/* The crew serves the oldest conveyor first: make the last stage of a pipeline first, and it drains. */
void conveyor_init(struct conveyor *, struct crew *, size_t slot_count, struct conveyor_steps);

/* Returns the slot to fill next, once it is free. conveyor_load() then sends it on its way. */
size_t conveyor_next_slot(struct conveyor *);
void conveyor_load(struct conveyor *);

/* Returns when all that was loaded is finished. */
void conveyor_drain(struct conveyor *);
void conveyor_deinit(struct conveyor *);

/* Lets a short part of work() run in the order of the items. Every item must pass, with its number. */
struct turnstile {
	pthread_mutex_t lock;
	pthread_cond_t turned;
	size_t next;
};

void turnstile_init(struct turnstile *);
void turnstile_enter(struct turnstile *, size_t number);
void turnstile_leave(struct turnstile *);
void turnstile_deinit(struct turnstile *);
