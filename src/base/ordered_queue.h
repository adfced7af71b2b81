/* A work queue that keeps order. Items are submitted in order, worked on in parallel, and finished one at a
 * time in the order of submission. It has a fixed number of slots, which is what bounds memory.
 *
 * All queues share one thread pool. A thread that would wait for a slot does queued work instead, so a pool
 * of size one starts no thread, and one queue's finish() may submit to another. */
#pragma once

#include "base/vector.h"

#include <pthread.h>
#include <stdbool.h>

struct ordered_queue;

struct thread_pool {
	unsigned size; /* counting the thread that made the pool */
	pthread_mutex_t lock;
	pthread_cond_t has_work; /* for idle threads, of which one is woken for each item */
	pthread_cond_t changed;	 /* for the few that wait for a queue, and work meanwhile */
	VECTOR(pthread_t) threads;
	VECTOR(struct ordered_queue *) queues;
	bool is_stopping;
};

void thread_pool_init(struct thread_pool *, unsigned size);
void thread_pool_deinit(struct thread_pool *);

/* From this size on, it pays to do more work in all so that less of it is serial. */
enum { LARGE_POOL = 8 };

struct ordered_queue_steps {
	/* `worker` indexes scratch space: it is below the thread pool's size, and no other work() has it. */
	void (*work)(void *context, size_t slot, size_t worker);
	void (*finish)(void *context, size_t slot);
	void *context;
};

struct ordered_queue {
	struct thread_pool *pool;
	struct ordered_queue_steps steps;
	size_t slot_count;
	size_t loaded, started, finished; /* items so far */
	bool *worked;			  /* by slot */
	bool finishing;
};

/* The pool serves the oldest queue first. So make the last stage of a pipeline first, and work cannot pile up
 * before it. */
void ordered_queue_init(struct ordered_queue *, struct thread_pool *, size_t slot_count,
			struct ordered_queue_steps);

/* Returns the slot to fill next, once it is free. ordered_queue_submit() then queues it, or works on it. */
size_t ordered_queue_next_slot(struct ordered_queue *);
void ordered_queue_submit(struct ordered_queue *);

/* Returns when all submitted items are finished but for the last `left`, at most. */
void ordered_queue_drain(struct ordered_queue *, size_t left);
void ordered_queue_deinit(struct ordered_queue *);

/* Lets a short part of work() run in the order of the items. Every item must pass, with its number. */
struct ticket_lock {
	pthread_mutex_t lock;
	pthread_cond_t turns[32]; /* by number, so that leaving does not wake all that wait */
	size_t next;
};

void ticket_lock_init(struct ticket_lock *);
void ticket_lock_enter(struct ticket_lock *, size_t number);
void ticket_lock_leave(struct ticket_lock *);
void ticket_lock_deinit(struct ticket_lock *);
