#include "recording/sideband_log.h"

#include <sys/mman.h>

/* A change's place is the number of its block, and then that of its first word there. */
enum { WORD = 8, BLOCK_BITS = 15, BLOCK_WORDS = 1 << BLOCK_BITS };

struct log_block {
	uint64_t *words;
	size_t used_words, change_count;
};

static size_t size_of(enum change_kind kind)
{
	if (kind == SEEN || kind == EXIT || kind == LISTED)
		return offsetof(struct sideband_change, name);
	return kind == MAP ? sizeof(struct sideband_change) : offsetof(struct sideband_change, name) + WORD;
}

static struct sideband_change *change_at(const struct sideband_log *log, uint32_t place)
{
	return (struct sideband_change *)(log->blocks.at[place >> BLOCK_BITS].words + place % BLOCK_WORDS);
}

/* From the system, since what free() takes back would stay with this process while the mappings grow. */
static uint64_t *map_block(void)
{
	void *words =
		mmap(NULL, BLOCK_WORDS * WORD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (words == MAP_FAILED)
		out_of_memory();
	return words;
}

struct sideband_change *sideband_log_add(struct sideband_log *log, enum change_kind kind)
{
	if (!log->blocks.count ||
	    vector_last(&log->blocks).used_words + sizeof(struct sideband_change) / WORD > BLOCK_WORDS)
		vector_push(&log->blocks, (struct log_block){map_block()});
	if (log->blocks.count > UINT32_MAX >> BLOCK_BITS)
		out_of_memory();
	struct log_block *block = &vector_last(&log->blocks);
	vector_push(&log->places, (uint32_t)((log->blocks.count - 1) << BLOCK_BITS | block->used_words));
	block->used_words += size_of(kind) / WORD;
	block->change_count++;
	struct sideband_change *change = change_at(log, vector_last(&log->places));
	change->kind = kind;
	return change;
}

struct sideband_change *sideband_log_get(const struct sideband_log *log, size_t number)
{
	return change_at(log, log->places.at[number]);
}

static int by_time(const void *left, const void *right, void *log)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(change_at(log, a)->origin.time, change_at(log, b)->origin.time);
	return order ? order : COMPARE(a, b);
}

void sideband_log_drain(struct sideband_log *log, void (*apply)(void *, const struct sideband_change *),
			void *context)
{
	if (log->places.count)
		qsort_r(log->places.at, log->places.count, sizeof *log->places.at, by_time, log);
	vector_each (place, &log->places) {
		apply(context, change_at(log, *place));
		struct log_block *block = &log->blocks.at[*place >> BLOCK_BITS];
		if (!--block->change_count)
			munmap(block->words, BLOCK_WORDS * WORD);
	}
	vector_free(&log->places);
	vector_free(&log->blocks);
}
