/* What a reader learns about scheduling, kept until all of it can be played in order of time. A busy
 * machine switches a million times in seconds, so the records are sorted in blocks and packed into about ten
 * bytes each. Playing merges the blocks. */
#pragma once

#include "base/buffer.h"
#include "base/heap.h"
#include "recording/origin.h"

#include <stdbool.h>

enum sched_kind {
	SCHED_IN,	   /* a record of --switch-events */
	SCHED_OUT,	   /* likewise */
	SCHED_SWITCH,	   /* the tracepoint, which also names the next thread in `other` */
	SCHED_SAMPLED_OUT, /* a sample of context-switches */
	SCHED_WAIT_START,  /* of a sample of perf record --off-cpu, which sees only long waits */
	SCHED_WAIT_END,
	SCHED_WAKE, /* of the thread `other`; `state` is true if an interrupt did it */
	SCHED_RUNS, /* any other sample; the thread has probably run for `other` nanoseconds */
	SCHED_KINDS,
};

struct sched_record {
	struct origin origin;
	int32_t other;
	uint8_t kind;
	uint8_t state;	       /* a wait_state, of a thread that leaves its CPU */
	size_t changes_before; /* in the builder, which orders it among those of the same time */
	size_t order;	       /* within its block */
};

/* All zeros is an empty one. */
struct sched_log {
	VECTOR(struct sched_record) unpacked;
	VECTOR(struct sched_block) blocks;
	struct heap merge;
	uint64_t counts[SCHED_KINDS];
	bool expects_switches; /* if it has none, no thread ever left its CPU */
};

void sched_log_add(struct sched_log *, struct sched_record);

/* Follows the last record, and makes the log ready to be read. */
void sched_log_finish(struct sched_log *);

/* The earliest record that is left, or NULL; and the way past it. */
const struct sched_record *sched_log_peek(const struct sched_log *);
void sched_log_pop(struct sched_log *);
void sched_log_free(struct sched_log *);
