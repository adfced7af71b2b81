/* All the outputs of one conversion. Batches of events are encoded and compressed in parallel, then written
 * and added up in order. */
#pragma once

#include "base/ordered_queue.h"
#include "output/format.h"
#include "timeline/thread_sorter.h"

struct output_request {
	const struct format *format;
	const char *path;
	size_t program; /* which --profile-for it is for */
};

struct output {
	const struct format *format;
	const char *path;
	struct destination destination;
	size_t program;
	void *writer;	     /* of a timeline */
	void *sample_writer; /* it runs beside the queue, and has the destination to itself */
};

struct output_slot;

struct outputs {
	VECTOR(struct output) list;
	struct results *results;
	bool has_timeline;
	struct ordered_queue queue;
	struct output_slot *slots;
	size_t timeline_batches, aggregate_batches;
	VECTOR(uint64_t) last_times;  /* by thread, for a listing */
	struct thread_sorter *sorter; /* NULL unless a format is by thread */
	_Atomic bool has_failed;      /* a write did, so there is no point in going on */
};

/* outputs_close() follows, whatever the result. */
bool outputs_open(struct outputs *, const struct output_request *, size_t count, struct results *,
		  struct thread_pool *, struct error *);

enum feed { FEEDS_TIMELINES = 1 << 0, FEEDS_AGGREGATES = 1 << 1, FEEDS_TIMELINES_BY_THREAD = 1 << 2 };

/* Takes the batch as a batch_sink does, for the outputs that `feeds` names. */
void outputs_take(struct outputs *, struct batch *, unsigned feeds);

/* From one thread at a time. */
void outputs_take_sample(struct outputs *, const struct sample *);

/* Waits for the last batch, and completes the results. Their stats must be final by now. */
void outputs_drain(struct outputs *);

/* Writes the rest. Existing files are replaced only if every output could be written in full. */
bool outputs_commit(struct outputs *, struct error *);
void outputs_close(struct outputs *);
