/* Holds a thread's TRANSFER_CODEs and TRANSFER_PROBEs apart from its other transfers, here called controls.
 * stack/ looks a fixed number of transfers ahead and back. With these among them it would see less, and so
 * guess other stacks when lines or samples are asked for. */
#pragma once

#include "stack/gap_fill.h"

struct queued_code {
	struct transfer transfer;
	uint64_t next_control; /* the number of the control that comes after it */
};

/* All zeros is an empty one. */
struct code_queue {
	VECTOR(struct queued_code) items; /* from `first` on */
	size_t first;
	uint64_t followed; /* the number of the next control to be followed */
};

/* Queues code and probes, and sets `controls` to the rest. `pending` is how many earlier controls have not
 * been followed yet. */
void code_queue_add(struct code_queue *, size_t pending, const struct transfer *, size_t count,
		    struct transfers *controls);

/* NULL if it is empty. */
static inline const struct queued_code *code_queue_peek(const struct code_queue *queue)
{
	return queue->first < queue->items.count ? &queue->items.at[queue->first] : NULL;
}

/* Notes that `count` controls were followed, and frees the code that has been followed too. */
void code_queue_advance(struct code_queue *, size_t count);
