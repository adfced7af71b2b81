/* Reorders events so that each thread's come together. Batches go straight on for as long as only one thread
 * has appeared. From then on they are held until the end, in a temporary file once they outgrow memory. */
#pragma once

#include "base/error.h"
#include "timeline/timeline.h"

struct thread_sorter;

struct thread_sorter *thread_sorter_new(struct batch_sink);
void thread_sorter_free(struct thread_sorter *);

/* Keeps a copy of the batch, or returns false if the batch is in order and the caller is to pass it on. */
bool thread_sorter_hold(struct thread_sorter *, const struct batch *);

/* Gives the sink what was held, with the threads in the order in which they first appeared. */
void thread_sorter_finish(struct thread_sorter *);

/* Fails if the temporary file did, and events were lost. */
bool thread_sorter_check(const struct thread_sorter *, struct error *);
