#include "pgo/context_samples.h"

#include "base/file.h"

#include <errno.h>

enum { MOST_FRAMES = 256, MOST_WORDS_HELD = 1 << 21 };

/* A stored context sample is these words, then its stack, then its branches. */
enum { COUNT, PROFILE, STACK_SIZE, BRANCHES_SIZE, HEADER_SIZE };

void context_sample_add_frame(struct context_sample *context_sample, uint64_t address)
{
	bool stays_outside = address == OUTSIDE && context_sample->stack.count &&
			     vector_last(&context_sample->stack) == OUTSIDE;
	if (!stays_outside && context_sample->stack.count < MOST_FRAMES)
		vector_push(&context_sample->stack, address);
}

void context_sample_add_branch(struct context_sample *context_sample, uint64_t from, uint64_t to)
{
	if (from != OUTSIDE || to != OUTSIDE) {
		vector_push(&context_sample->branches, from);
		vector_push(&context_sample->branches, to);
	}
}

void context_sample_free(struct context_sample *context_sample)
{
	vector_free(&context_sample->stack);
	vector_free(&context_sample->branches);
}

static void spill(struct context_samples *context_samples)
{
	if (!context_samples->spilled_sizes.count)
		context_samples->spill_descriptor = open_unnamed(NULL);
	size_t size = context_samples->words.count * sizeof(uint64_t);
	if (!context_samples->failure &&
	    (context_samples->spill_descriptor < 0 ||
	     !write_fully(context_samples->spill_descriptor, context_samples->words.at, size)))
		context_samples->failure = errno;
	vector_push(&context_samples->spilled_sizes, size);
	context_samples->words.count = 0;
	map_clear(&context_samples->places);
}

/* Folds the last context sample, which starts at `place`, into an earlier one that is equal. */
static void merge_last(struct context_samples *context_samples, size_t place)
{
	const uint64_t *last = context_samples->words.at + place;
	size_t size = context_samples->words.count - place;
	uint64_t hash = 0;
	for (size_t i = PROFILE; i < size; i++)
		hash = hash_pair(hash, last[i]);

	struct map_entry *entry = map_put(&context_samples->places, hash, size);
	uint64_t *earlier = entry->value ? context_samples->words.at + entry->value - 1 : NULL;
	if (earlier && memcmp(earlier + PROFILE, last + PROFILE, (size - PROFILE) * sizeof *last) == 0) {
		earlier[COUNT] += last[COUNT];
		context_samples->words.count = place;
	} else {
		entry->value = place + 1;
	}
}

void context_samples_add(struct context_samples *context_samples, struct profile *profile,
			 struct context_sample *context_sample, uint64_t count)
{
	if (context_samples->words.count > MOST_WORDS_HELD)
		spill(context_samples);
	size_t place = context_samples->words.count;
	const uint64_t header[HEADER_SIZE] = {count, profile->index, context_sample->stack.count,
					      context_sample->branches.count};
	vector_append(&context_samples->words, header, HEADER_SIZE);
	vector_append(&context_samples->words, context_sample->stack.at, context_sample->stack.count);
	vector_append(&context_samples->words, context_sample->branches.at, context_sample->branches.count);
	merge_last(context_samples, place);
	vector_each (frame, &context_sample->stack)
		if (is_inside(*frame))
			profile->context_samples = context_samples;
	context_sample->stack.count = context_sample->branches.count = 0;
}

void context_samples_free(struct context_samples *context_samples)
{
	if (context_samples->spilled_sizes.count)
		close_indirect(&context_samples->spill_descriptor);
	vector_free(&context_samples->spilled_sizes);
	vector_free(&context_samples->words);
	map_free(&context_samples->places);
}

static void deliver(const struct profile *profile, uint64_t *words, size_t count,
		    struct context_sample_sink sink)
{
	for (uint64_t *at = words; count && at < words + count;
	     at += HEADER_SIZE + at[STACK_SIZE] + at[BRANCHES_SIZE]) {
		struct context_sample context_sample = {
			.stack = {.at = at + HEADER_SIZE, .count = at[STACK_SIZE]},
			.branches = {.at = at + HEADER_SIZE + at[STACK_SIZE], .count = at[BRANCHES_SIZE]}};
		if (at[PROFILE] == profile->index)
			sink.take(sink.context, &context_sample, at[COUNT]);
	}
}

bool context_samples_read(const struct profile *profile, struct context_sample_sink sink, struct error *error)
{
	const struct context_samples *context_samples = profile->context_samples;
	if (context_samples->failure)
		return fail(
			error,
			"cannot keep call stacks in a temporary file: %s; set TMPDIR to a folder with room",
			strerror(context_samples->failure));
	char name[] = "the temporary file of call stacks";
	struct file spilled = {context_samples->spill_descriptor, UINT64_MAX, name};
	uint64_t offset = 0;
	vector_each (size, &context_samples->spilled_sizes) {
		AUTO_FREE uint64_t *words = reallocate(NULL, *size, 1);
		if (!file_read(&spilled, offset, words, *size, error))
			return false;
		deliver(profile, words, *size / sizeof *words, sink);
		offset += *size;
	}
	deliver(profile, context_samples->words.at, context_samples->words.count, sink);
	return true;
}
