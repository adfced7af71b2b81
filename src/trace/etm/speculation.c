#include "trace/etm/speculation.h"

#include <string.h>

enum { MOST_WAITING = 4096 }; /* elements of all kinds; real CPUs stay far below it */

static void remove_waiting(struct speculation *speculation, size_t first, size_t count)
{
	struct etm_elements *waiting = &speculation->waiting;
	waiting->count -= count;
	if (count)
		memmove(waiting->at + first, waiting->at + first + count,
			(waiting->count - first) * sizeof *waiting->at);
}

bool speculation_commit(struct speculation *speculation, uint64_t count)
{
	if (count > speculation->depth)
		return false;
	speculation->depth -= count;
	size_t done = 0;
	for (; count; done++) {
		struct etm_element *oldest = &speculation->waiting.at[done];
		vector_push(&speculation->committed, *oldest);
		if (oldest->count > count) {
			vector_last(&speculation->committed).count = (uint32_t)count;
			oldest->count -= (uint32_t)count;
			oldest->value = oldest->kind == ETM_ATOMS ? oldest->value >> count : 0;
			break;
		}
		count -= oldest->count;
	}
	remove_waiting(speculation, 0, done);
	return true;
}

/* Time passed, and sync points were sent, whether or not the instructions around them count. */
static bool outlives_cancel(const struct etm_element *element)
{
	return element->kind == ETM_TIMESTAMP || element->kind == ETM_CYCLES ||
	       element->kind == ETM_TRACE_INFO;
}

bool speculation_cancel(struct speculation *speculation, uint64_t count)
{
	if (count > speculation->depth)
		return false;
	speculation->depth -= count;
	for (size_t i = speculation->waiting.count; count && i--;) {
		struct etm_element *newest = &speculation->waiting.at[i];
		uint32_t cancelled = (uint32_t)MIN(count, newest->count);
		count -= cancelled;
		newest->count -= cancelled;
		if (!newest->count && !outlives_cancel(newest))
			remove_waiting(speculation, i, 1);
	}
	return true;
}

bool speculation_mispredict(struct speculation *speculation)
{
	for (size_t i = speculation->waiting.count; i--;) {
		struct etm_element *newest = &speculation->waiting.at[i];
		if (newest->kind == ETM_ATOMS)
			newest->value ^= (uint64_t)1 << (newest->count - 1);
		if (newest->kind == ETM_ATOMS || newest->kind == ETM_UNSEEN)
			return true;
		if (newest->kind == ETM_ADDRESS) /* the target of the way that was not taken */
			remove_waiting(speculation, i, 1);
	}
	return false;
}

void speculation_end(struct speculation *speculation, struct etm_element last)
{
	speculation_cancel(speculation, speculation->depth);
	vector_append(&speculation->committed, speculation->waiting.at, speculation->waiting.count);
	speculation->waiting.count = 0;
	vector_push(&speculation->committed, last);
}

void speculation_add(struct speculation *speculation, struct etm_element element)
{
	if (!speculation->most) {
		vector_push(&speculation->committed, element);
		return;
	}
	if (speculation->waiting.count == MOST_WAITING)
		speculation_end(speculation,
				(struct etm_element){.position = element.position, .kind = ETM_DAMAGE});
	vector_push(&speculation->waiting, element);
	speculation->depth += element.count;
	if (speculation->depth > speculation->most)
		speculation_commit(speculation, speculation->depth - speculation->most);
}

void speculation_free(struct speculation *speculation)
{
	vector_free(&speculation->waiting);
	vector_free(&speculation->committed);
}
