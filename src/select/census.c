#include "select/census.h"

enum { BRIEF_DURATIONS = 1 << 14 };

struct entry_times {
	uint64_t *at; /* by depth */
	size_t count, capacity;
};

void census_init(struct census *census, unsigned max_depth)
{
	*census = (struct census){.max_depth = max_depth,
				  .brief = allocate_zeroed(BRIEF_DURATIONS, sizeof *census->brief)};
}

void census_deinit(struct census *census)
{
	vector_each (entries, &census->threads)
		vector_free(entries);
	vector_free(&census->threads);
	map_free(&census->other);
	free(census->brief);
}

static void count_event(struct census *census, struct entry_times *entries, const struct event *event)
{
	if (event->kind > EVENT_LEAVE || event->depth >= census->max_depth)
		return;
	vector_extend_to(entries, event->depth + 1U);
	uint64_t duration = event->kind == EVENT_LEAVE ? event->time - entries->at[event->depth] : 0;
	entries->at[event->depth] = event->time;
	if (likely(duration < BRIEF_DURATIONS))
		census->brief[duration] += event->kind == EVENT_LEAVE;
	else
		map_put(&census->other, duration, 0)->value++;
}

static void take(void *context, struct batch *batch)
{
	struct census *census = context;
	vector_each (span, &batch->spans) {
		vector_extend_to(&census->threads, span->thread->index + 1);
		for (size_t i = span->first; i < span->first + span->count; i++)
			count_event(census, &census->threads.at[span->thread->index], &batch->events.at[i]);
	}
}

struct batch_sink census_sink(struct census *census)
{
	return (struct batch_sink){take, census};
}

static int longest_first(const void *left, const void *right)
{
	const struct threshold *a = left, *b = right;
	return COMPARE(b->duration, a->duration);
}

struct threshold census_threshold(const struct census *census, uint64_t most)
{
	VECTOR(struct threshold) choices = {0};
	map_each (entry, &census->other)
		vector_push(&choices, (struct threshold){.duration = entry->first, .tied = entry->value});
	vector_sort(&choices, longest_first);
	for (uint64_t duration = BRIEF_DURATIONS; duration--;)
		if (census->brief[duration])
			vector_push(&choices, (struct threshold){.duration = duration,
								 .tied = census->brief[duration]});

	struct threshold found = threshold_at_least(0);
	vector_each (choice, &choices) {
		if (choice->tied > most) {
			found = most ? (struct threshold){choice->duration, most, choice->tied}
				     : threshold_at_least(choice->duration + 1);
			break;
		}
		most -= choice->tied;
	}
	vector_free(&choices);
	return found;
}
