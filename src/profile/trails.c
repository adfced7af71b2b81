#include "profile/trails.h"

#include "base/file.h"

#include <errno.h>

enum { MOST_FRAMES = 256, MOST_WORDS_HELD = 1 << 21 };

/* A stored trail is these words, then its stack, then its branches. */
enum { COUNT, PROFILE, STACK_SIZE, BRANCHES_SIZE, HEADER_SIZE };

void trail_add_frame(struct trail *trail, uint64_t address)
{
	bool stays_outside =
		address == OUTSIDE && trail->stack.count && vector_last(&trail->stack) == OUTSIDE;
	if (!stays_outside && trail->stack.count < MOST_FRAMES)
		vector_push(&trail->stack, address);
}

void trail_add_branch(struct trail *trail, uint64_t from, uint64_t to)
{
	if (from != OUTSIDE || to != OUTSIDE) {
		vector_push(&trail->branches, from);
		vector_push(&trail->branches, to);
	}
}

void trail_free(struct trail *trail)
{
	vector_free(&trail->stack);
	vector_free(&trail->branches);
}

static void spill(struct trails *trails)
{
	if (!trails->spilled_sizes.count)
		trails->spill_descriptor = open_unnamed(NULL);
	size_t size = trails->words.count * sizeof(uint64_t);
	if (!trails->failure &&
	    (trails->spill_descriptor < 0 || !write_fully(trails->spill_descriptor, trails->words.at, size)))
		trails->failure = errno;
	vector_push(&trails->spilled_sizes, size);
	trails->words.count = 0;
	map_clear(&trails->places);
}

/* Folds the last trail, which starts at `place`, into an earlier one that is equal. */
static void merge_last(struct trails *trails, size_t place)
{
	const uint64_t *last = trails->words.at + place;
	size_t size = trails->words.count - place;
	uint64_t hash = 0;
	for (size_t i = PROFILE; i < size; i++)
		hash = hash_pair(hash, last[i]);

	struct map_entry *entry = map_put(&trails->places, hash, size);
	uint64_t *earlier = entry->value ? trails->words.at + entry->value - 1 : NULL;
	if (earlier && memcmp(earlier + PROFILE, last + PROFILE, (size - PROFILE) * sizeof *last) == 0) {
		earlier[COUNT] += last[COUNT];
		trails->words.count = place;
	} else {
		entry->value = place + 1;
	}
}

void trails_add(struct trails *trails, struct profile *profile, struct trail *trail, uint64_t count)
{
	if (trails->words.count > MOST_WORDS_HELD)
		spill(trails);
	size_t place = trails->words.count;
	const uint64_t header[HEADER_SIZE] = {count, profile->index, trail->stack.count,
					      trail->branches.count};
	vector_append(&trails->words, header, HEADER_SIZE);
	vector_append(&trails->words, trail->stack.at, trail->stack.count);
	vector_append(&trails->words, trail->branches.at, trail->branches.count);
	merge_last(trails, place);
	vector_each (frame, &trail->stack)
		if (is_inside(*frame))
			profile->trails = trails;
	trail->stack.count = trail->branches.count = 0;
}

void trails_free(struct trails *trails)
{
	if (trails->spilled_sizes.count)
		close_indirect(&trails->spill_descriptor);
	vector_free(&trails->spilled_sizes);
	vector_free(&trails->words);
	map_free(&trails->places);
}

static void deliver(const struct profile *profile, uint64_t *words, size_t count, struct trail_sink sink)
{
	for (uint64_t *at = words; count && at < words + count;
	     at += HEADER_SIZE + at[STACK_SIZE] + at[BRANCHES_SIZE]) {
		struct trail trail = {
			.stack = {.at = at + HEADER_SIZE, .count = at[STACK_SIZE]},
			.branches = {.at = at + HEADER_SIZE + at[STACK_SIZE], .count = at[BRANCHES_SIZE]}};
		if (at[PROFILE] == profile->index)
			sink.take(sink.context, &trail, at[COUNT]);
	}
}

bool trails_read(const struct profile *profile, struct trail_sink sink, struct error *error)
{
	const struct trails *trails = profile->trails;
	if (trails->failure)
		return fail(
			error,
			"cannot keep call stacks in a temporary file: %s; set TMPDIR to a folder with room",
			strerror(trails->failure));
	char name[] = "the temporary file of call stacks";
	struct file spilled = {trails->spill_descriptor, UINT64_MAX, name};
	uint64_t offset = 0;
	vector_each (size, &trails->spilled_sizes) {
		AUTO_FREE uint64_t *words = reallocate(NULL, *size, 1);
		if (!file_read(&spilled, offset, words, *size, error))
			return false;
		deliver(profile, words, *size / sizeof *words, sink);
		offset += *size;
	}
	deliver(profile, trails->words.at, trails->words.count, sink);
	return true;
}
