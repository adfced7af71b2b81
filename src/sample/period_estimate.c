#include "sample/period_estimate.h"

enum {
	SHORTEST_CLOCK_PERIOD = 1000, /* a shorter one is a stand-in, in text that gives none */
	PERF_DEFAULT_DISTANCE = 250 * 1000,
	TRACEPOINT_DURATION = 1000, /* an instant, made wide enough to find */
	ENOUGH_PAIRS = 256,
};

static const uint64_t longest_duration = (uint64_t)1 << 48;

struct pair {
	double value, weight;
};

static bool tells_duration(const struct queued_sample *sample)
{
	return sample->role->counts_time && sample->period >= SHORTEST_CLOCK_PERIOD;
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(((const struct pair *)left)->value, ((const struct pair *)right)->value);
}

/* By weight, so that the tiny periods with which frequency mode starts count for little. */
static double lower_quartile(struct pair *pairs, size_t count)
{
	double total = 0, passed = 0;
	sort_items(pairs, count, sizeof *pairs, by_value);
	for (size_t i = 0; i < count; i++)
		total += pairs[i].weight;
	size_t i = 0;
	while (i + 1 < count && (passed += pairs[i].weight) < total / 4)
		i++;
	return pairs[i].value;
}

void period_estimate_learn(struct period_estimate *estimate, const struct queued_sample *samples,
			   size_t count)
{
	struct pair distances[ENOUGH_PAIRS], rates[ENOUGH_PAIRS];
	const struct queued_sample *before = NULL;
	size_t found = 0, seen = 0, stride = count / ENOUGH_PAIRS + 1;
	for (size_t i = 0; i < count; i++) {
		const struct queued_sample *sample = &samples[i];
		if (!sample->role->is_main || sample->role->is_tracepoint || tells_duration(sample))
			continue;
		if (before && before->thread == sample->thread && !before->is_untimed &&
		    sample->time > before->time && seen++ % stride == 0) {
			double distance = (double)(sample->time - before->time),
			       period = (double)sample->period;
			distances[found] = (struct pair){distance, period};
			rates[found++] = (struct pair){distance / period, period};
		}
		before = sample;
	}
	if (!found || (estimate->usual_distance && found < ENOUGH_PAIRS / 16))
		return;
	double distance = lower_quartile(distances, found);
	estimate->usual_distance = (uint64_t)MIN(distance, (double)longest_duration);
	estimate->time_per_count = lower_quartile(rates, found);
}

uint64_t period_estimate_duration(const struct period_estimate *estimate, const struct queued_sample *sample)
{
	if (sample->is_untimed || tells_duration(sample))
		return MIN(sample->period, longest_duration);
	if (sample->role->is_tracepoint)
		return TRACEPOINT_DURATION;
	if (!estimate->usual_distance)
		return PERF_DEFAULT_DISTANCE;
	double duration = estimate->time_per_count * (double)sample->period;
	uint64_t most = sample->role->is_sporadic ? PERF_DEFAULT_DISTANCE : 4 * estimate->usual_distance;
	return (uint64_t)MAX(1, MIN(duration, (double)most));
}

uint64_t period_estimate_reach(const struct period_estimate *estimate, const struct queued_sample *sample)
{
	uint64_t duration = period_estimate_duration(estimate, sample);
	if (sample->role->is_tracepoint)
		return duration;
	uint64_t usual = tells_duration(sample) || sample->role->is_sporadic ? 0 : estimate->usual_distance;
	return MAX(duration, usual) * 5 / 2; /* one sample may be missing */
}
