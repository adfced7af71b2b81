#include "analysis/durations.h"

static size_t bucket_count(const struct durations *durations)
{
	return durations->buckets ? duration_bucket(durations->beyond - 1) + 1 - durations->first_bucket : 0;
}

void durations_widen(struct durations *durations, uint64_t duration)
{
	struct durations old = *durations;
	durations->least = old.buckets ? MIN(old.least, duration) : duration;
	durations->beyond = MAX(old.beyond, duration + (duration < UINT64_MAX));
	durations->first_bucket = duration_bucket(durations->least);
	size_t count = duration_bucket(durations->beyond - 1) + 1 - durations->first_bucket;
	if (count == bucket_count(&old))
		return;
	durations->buckets = allocate_zeroed(count, sizeof *durations->buckets);
	if (old.buckets)
		memcpy(durations->buckets + (old.first_bucket - durations->first_bucket), old.buckets,
		       bucket_count(&old) * sizeof *old.buckets);
	free(old.buckets);
}

void durations_add_all(struct durations *durations, const struct durations *more)
{
	if (!more->buckets)
		return;
	durations_widen(durations, more->least);
	durations_widen(durations, more->beyond - 1);
	for (size_t i = 0, end = bucket_count(more); i < end; i++)
		durations->buckets[more->first_bucket - durations->first_bucket + i] += more->buckets[i];
}

static uint64_t middle_of(const struct durations *durations, size_t bucket)
{
	size_t shift = MAX(bucket >> DURATION_BITS, 1) - 1;
	uint64_t middle =
		((uint64_t)(bucket - (shift << DURATION_BITS)) << shift) + ((uint64_t)1 << shift) / 2;
	return MIN(MAX(middle, durations->least), durations->beyond - 1);
}

/* `rank` counts from 1. */
static uint64_t duration_at(const struct durations *durations, uint64_t rank)
{
	size_t bucket = durations->first_bucket;
	for (const uint64_t *count = durations->buckets; *count < rank; count++, bucket++)
		rank -= *count;
	return middle_of(durations, bucket);
}

static uint64_t count_all(const struct durations *durations)
{
	uint64_t count = 0;
	for (size_t i = 0, end = bucket_count(durations); i < end; i++)
		count += durations->buckets[i];
	return count;
}

uint64_t durations_percentile(const struct durations *durations, unsigned percent)
{
	return duration_at(durations, (count_all(durations) * percent + 99) / 100);
}

struct duration_sum durations_between(const struct durations *durations, uint64_t from, uint64_t to)
{
	struct duration_sum found = {0};
	for (size_t i = 0, end = bucket_count(durations); i < end; i++) {
		uint64_t middle = middle_of(durations, durations->first_bucket + i);
		if (middle >= from && middle < to) {
			found.count += durations->buckets[i];
			found.sum += durations->buckets[i] * middle;
		}
	}
	return found;
}

struct spread durations_spread(const struct durations *durations)
{
	uint64_t count = count_all(durations);
	if (!count)
		return (struct spread){0};
	uint64_t min = durations->least, max = durations->beyond - 1;
	return (struct spread){count, min, count <= 2 ? min : duration_at(durations, (count + 1) / 2),
			       count < 100 ? max : duration_at(durations, count - count / 100), max};
}

void durations_free(struct durations *durations)
{
	free(durations->buckets);
}
