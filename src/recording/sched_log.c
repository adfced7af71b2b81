#include "recording/sched_log.h"

#include "base/cursor.h"

enum { BLOCK_RECORDS = 1 << 14, LONGEST_NUMBER = 10, NUMBERS = 7 };

struct sched_block {
	struct buffer bytes;
	struct cursor rest;
	struct sched_record record; /* the last one unpacked */
};

/* As LEB128, with the sign in the lowest bit so that small differences either way are short. */
static char *put_difference(char *out, uint64_t value, uint64_t before)
{
	uint64_t difference = value - before, number = difference << 1 ^ -(difference >> 63);
	for (; number > 127; number >>= 7)
		*out++ = (char)(number | 128);
	*out++ = (char)number;
	return out;
}

static uint64_t take_difference(struct cursor *from, uint64_t before)
{
	uint64_t number = cursor_uleb128(from);
	return before + (number >> 1 ^ -(number & 1));
}

static void pack(struct buffer *bytes, const struct sched_record *record, const struct sched_record *before)
{
	char *out = buffer_room(bytes, (size_t)NUMBERS * LONGEST_NUMBER);
	*out++ = (char)(record->kind << 4 | record->state);
	out = put_difference(out, record->origin.time, before->origin.time);
	out = put_difference(out, (uint32_t)record->origin.pid, (uint32_t)before->origin.pid);
	out = put_difference(out, (uint32_t)record->origin.tid, (uint32_t)before->origin.tid);
	out = put_difference(out, (uint32_t)record->origin.cpu, (uint32_t)before->origin.cpu);
	out = put_difference(out, (uint32_t)record->other, (uint32_t)before->other);
	buffer_commit(bytes, put_difference(out, record->changes_before, before->changes_before));
}

static void unpack(struct cursor *from, struct sched_record *record)
{
	uint8_t kind_and_state = cursor_u8(from);
	record->kind = kind_and_state >> 4;
	record->state = kind_and_state & 15;
	record->origin.time = take_difference(from, record->origin.time);
	record->origin.pid = (int32_t)take_difference(from, (uint32_t)record->origin.pid);
	record->origin.tid = (int32_t)take_difference(from, (uint32_t)record->origin.tid);
	record->origin.cpu = (int32_t)take_difference(from, (uint32_t)record->origin.cpu);
	record->other = (int32_t)take_difference(from, (uint32_t)record->other);
	record->changes_before = take_difference(from, record->changes_before);
}

static int by_time(const void *left, const void *right)
{
	const struct sched_record *a = left, *b = right;
	return a->origin.time != b->origin.time ? COMPARE(a->origin.time, b->origin.time)
						: COMPARE(a->order, b->order);
}

static void end_block(struct sched_log *log)
{
	struct sched_block block = {0};
	const struct sched_record *before = &block.record;
	vector_sort(&log->unpacked, by_time);
	vector_each (record, &log->unpacked) {
		pack(&block.bytes, record, before);
		before = record;
	}
	log->unpacked.count = 0;
	block.bytes.at = reallocate(block.bytes.at, block.bytes.capacity = block.bytes.count, 1);
	block.rest = cursor_over(block.bytes.at, block.bytes.count, false);
	vector_push(&log->blocks, block);
}

void sched_log_add(struct sched_log *log, struct sched_record record)
{
	record.order = log->unpacked.count;
	log->counts[record.kind]++;
	vector_push(&log->unpacked, record);
	if (log->unpacked.count == BLOCK_RECORDS)
		end_block(log);
}

/* A block that is spent is freed at once, to make room for what is built from it. */
static void queue_next(struct sched_log *log, struct sched_block *block)
{
	if (!cursor_left(&block->rest)) {
		buffer_free(&block->bytes);
		return;
	}
	unpack(&block->rest, &block->record);
	heap_push(&log->merge,
		  (struct heap_item){block->record.origin.time, (uint64_t)(block - log->blocks.at), block});
}

void sched_log_finish(struct sched_log *log)
{
	if (log->unpacked.count)
		end_block(log);
	vector_free(&log->unpacked);
	vector_each (block, &log->blocks)
		queue_next(log, block);
}

const struct sched_record *sched_log_peek(const struct sched_log *log)
{
	return log->merge.count ? &((const struct sched_block *)log->merge.at[0].pointer)->record : NULL;
}

void sched_log_pop(struct sched_log *log)
{
	queue_next(log, heap_pop(&log->merge).pointer);
}

void sched_log_free(struct sched_log *log)
{
	vector_each (block, &log->blocks)
		buffer_free(&block->bytes);
	vector_free(&log->blocks);
	vector_free(&log->merge);
	vector_free(&log->unpacked);
	*log = (struct sched_log){0};
}
