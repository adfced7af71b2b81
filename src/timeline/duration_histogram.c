#include "timeline/duration_histogram.h"

enum { SHORT_DURATIONS = 1 << 14 };

struct entry_times {
	uint64_t *at; /* by depth */
	size_t count, capacity;
};

void duration_histogram_init(struct duration_histogram *histogram, unsigned max_depth)
{
	*histogram = (struct duration_histogram){
		.max_depth = max_depth,
		.short_counts = allocate_zeroed(SHORT_DURATIONS, sizeof *histogram->short_counts)};
}

void duration_histogram_deinit(struct duration_histogram *histogram)
{
	vector_each (entries, &histogram->threads)
		vector_free(entries);
	vector_free(&histogram->threads);
	map_free(&histogram->long_counts);
	free(histogram->short_counts);
}

static void count_event(struct duration_histogram *histogram, struct entry_times *entries,
			const struct event *event)
{
	if (event->kind > EVENT_LEAVE || event->depth >= histogram->max_depth)
		return;
	vector_extend_to(entries, event->depth + 1U);
	uint64_t duration = event->kind == EVENT_LEAVE ? event->time - entries->at[event->depth] : 0;
	entries->at[event->depth] = event->time;
	if (likely(duration < SHORT_DURATIONS))
		histogram->short_counts[duration] += event->kind == EVENT_LEAVE;
	else
		map_put(&histogram->long_counts, duration, 0)->value++;
}

static void take(void *context, struct batch *batch)
{
	struct duration_histogram *histogram = context;
	vector_each (span, &batch->spans) {
		vector_extend_to(&histogram->threads, span->thread->index + 1);
		for (size_t i = span->first; i < span->first + span->count; i++)
			count_event(histogram, &histogram->threads.at[span->thread->index],
				    &batch->events.at[i]);
	}
}

struct batch_sink duration_histogram_sink(struct duration_histogram *histogram)
{
	return (struct batch_sink){take, histogram};
}

static int longest_first(const void *left, const void *right)
{
	const struct threshold *a = left, *b = right;
	return COMPARE(b->duration, a->duration);
}

struct threshold duration_histogram_threshold(const struct duration_histogram *histogram, uint64_t most)
{
	VECTOR(struct threshold) choices = {0};
	map_each (entry, &histogram->long_counts)
		vector_push(&choices, (struct threshold){.duration = entry->first, .tied = entry->value});
	vector_sort(&choices, longest_first);
	for (uint64_t duration = SHORT_DURATIONS; duration--;)
		if (histogram->short_counts[duration])
			vector_push(&choices, (struct threshold){.duration = duration,
								 .tied = histogram->short_counts[duration]});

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
