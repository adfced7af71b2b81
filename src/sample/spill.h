/* Where samples wait on disk when the queue cannot hold them: on a machine with many CPUs, perf can write
 * seconds of one CPU's samples before it turns to the next. This is an external merge sort. The queue is
 * written out as a sorted run, and the runs are merged on the way back. */
#pragma once

#include "base/file.h"
#include "base/heap.h"
#include "sample/queue.h"

/* All zeros is an empty one. */
struct spill {
	struct file file; /* opened on first use */
	bool is_open;
	struct heap runs; /* by the position of their next samples */
};

/* Moves all samples of the queue to disk. */
bool spill_write(struct spill *, struct sample_queue *, struct error *);

/* Moves samples back to the queue, earliest first, until none up to `*limit` is left on disk or the queue
 * has grown by `room` bytes. In the second case, lowers `*limit` to the last one moved. */
bool spill_read(struct spill *, struct sample_queue *, size_t room, struct queue_position *limit,
		struct error *);
void spill_free(struct spill *);
