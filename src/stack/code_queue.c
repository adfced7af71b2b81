#include "stack/code_queue.h"

void code_queue_add(struct code_queue *queue, size_t pending, const struct transfer *transfers, size_t count,
		    struct transfers *controls)
{
	controls->count = 0;
	for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
		if (transfer->kind == TRANSFER_CODE || transfer->kind == TRANSFER_PROBE)
			vector_push(&queue->items, (struct queued_code){*transfer, queue->followed + pending +
											   controls->count});
		else
			vector_push(controls, *transfer);
	}
}

void code_queue_advance(struct code_queue *queue, size_t count)
{
	size_t left = queue->items.count - queue->first;
	queue->followed += count;
	if (!queue->first || queue->first < left)
		return;
	memmove(queue->items.at, queue->items.at + queue->first, left * sizeof *queue->items.at);
	queue->items.count = left;
	queue->first = 0;
	if (!left)
		vector_free(&queue->items);
}
