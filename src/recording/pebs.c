#include "recording/pebs.h"

static int by_counter_then_time(const void *left, const void *right)
{
	const struct counter_assignment *a = left, *b = right;
	return a->buffer != b->buffer	  ? COMPARE(a->buffer, b->buffer)
	       : a->counter != b->counter ? COMPARE(a->counter, b->counter)
					  : COMPARE(a->time, b->time);
}

void pebs_setup_finish(struct pebs_setup *setup)
{
	vector_sort(&setup->assignments, by_counter_then_time);
}

void pebs_setup_free(struct pebs_setup *setup)
{
	vector_free(&setup->events);
	vector_free(&setup->assignments);
}

uint32_t pebs_event_of_counter(const struct pebs_setup *setup, int32_t buffer, uint32_t counter,
			       uint64_t time)
{
	const struct counter_assignment *all = setup->assignments.at, now = {buffer, counter, time};
	size_t count = setup->assignments.count;
	size_t made = count_while(i, count, by_counter_then_time(&all[i], &now) <= 0);
	/* The trace's clock lags, so if the counter has had no event yet, it is the next one. */
	for (size_t i = made - (made > 0); i <= made && i < count; i++)
		if (all[i].buffer == buffer && all[i].counter == counter)
			return all[i].event;
	return setup->events.count == 1 ? 0 : UNKNOWN_PEBS_EVENT;
}
