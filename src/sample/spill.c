/* On disk a sample is its struct, then its functions. Only this process reads it, so pointers stay good. */
#include "sample/spill.h"

#include <errno.h>

enum { WRITE_SIZE = 1 << 20, READ_SIZE = 1 << 16 };

struct spill_run {
	uint64_t offset, end; /* of what is still on disk */
	struct buffer bytes;
	size_t taken; /* of those bytes */
	struct queued_sample next;
};

static bool refuse(struct error *error)
{
	return fail(error,
		    "cannot sort the samples in a temporary file: %s; set TMPDIR to a folder with room",
		    strerror(errno));
}

static bool flush(struct spill *spill, struct buffer *bytes, struct error *error)
{
	if (!write_fully(spill->file.descriptor, bytes->at, bytes->count))
		return refuse(error);
	spill->file.size += bytes->count;
	bytes->count = 0;
	return true;
}

/* The next `size` bytes of the run, or NULL. */
static const void *take_bytes(struct spill *spill, struct spill_run *run, size_t size, struct error *error)
{
	if (run->bytes.count - run->taken < size || !run->bytes.at) {
		run->offset -= run->bytes.count - run->taken;
		size_t wanted = (size_t)MIN(MAX(size, READ_SIZE), run->end - run->offset);
		run->bytes.count = run->taken = 0;
		if (!file_read(&spill->file, run->offset, buffer_room(&run->bytes, wanted), wanted, error))
			return NULL;
		run->bytes.count = wanted;
		run->offset += wanted;
	}
	run->taken += size;
	return run->bytes.at + run->taken - size;
}

static void free_run(struct spill_run *run)
{
	buffer_free(&run->bytes);
	free(run);
}

/* Puts the run in the heap under its next sample, or frees it if it has none. */
static void advance(struct spill *spill, struct spill_run *run, struct error *error)
{
	bool is_spent = run->offset == run->end && run->taken == run->bytes.count;
	const void *next = is_spent ? NULL : take_bytes(spill, run, sizeof run->next, error);
	if (!next) {
		free_run(run);
		return;
	}
	memcpy(&run->next, next, sizeof run->next);
	heap_push(&spill->runs, (struct heap_item){run->next.time, run->next.order, run});
}

static int by_position(const void *left, const void *right)
{
	const struct queued_sample *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool open_file(struct spill *spill, struct error *error)
{
	int descriptor = open_unnamed(NULL);
	if (descriptor < 0)
		return refuse(error);
	spill->file =
		(struct file){.descriptor = descriptor, .name = copy_text("the temporary file of samples")};
	spill->is_open = true;
	return true;
}

bool spill_write(struct spill *spill, struct sample_queue *queue, struct error *error)
{
	if (!spill->is_open && !open_file(spill, error))
		return false;
	uint64_t start = spill->file.size;
	AUTO_BUFFER struct buffer bytes = {0};
	vector_sort(&queue->samples, by_position);
	vector_each (sample, &queue->samples) {
		buffer_add(&bytes, sample, sizeof *sample);
		buffer_add(&bytes, queue->functions.at + sample->first_function,
			   sample->depth * sizeof(function_id));
		if (bytes.count >= WRITE_SIZE && !flush(spill, &bytes, error))
			return false;
	}
	if (!flush(spill, &bytes, error))
		return false;
	sample_queue_drop(queue, queue->samples.count);

	struct spill_run *run = NEW(struct spill_run);
	run->offset = start;
	run->end = spill->file.size;
	advance(spill, run, error);
	return !error_is_set(error);
}

static void move_earliest(struct spill *spill, struct sample_queue *queue, struct error *error)
{
	struct spill_run *run = heap_pop(&spill->runs).pointer;
	const void *functions = take_bytes(spill, run, run->next.depth * sizeof(function_id), error);
	if (!functions) {
		free_run(run);
		return;
	}
	run->next.first_function = (uint32_t)queue->functions.count;
	vector_append(&queue->functions, functions, run->next.depth);
	vector_push(&queue->samples, run->next);
	advance(spill, run, error);
}

static void close_file(struct spill *spill)
{
	if (spill->is_open)
		file_close(&spill->file);
	spill->is_open = false;
}

bool spill_read(struct spill *spill, struct sample_queue *queue, size_t room, struct queue_position *limit,
		struct error *error)
{
	size_t full = sample_queue_size(queue) + room;
	while (spill->runs.count && !error_is_set(error)) {
		const struct spill_run *earliest = spill->runs.at[0].pointer;
		struct queue_position position = {earliest->next.time, earliest->next.order};
		if (!queued_sample_is_due(&earliest->next, *limit))
			break;
		move_earliest(spill, queue, error);
		if (sample_queue_size(queue) >= full)
			*limit = position;
	}
	if (!spill->runs.count) /* which gives the disk space back */
		close_file(spill);
	return !error_is_set(error);
}

void spill_free(struct spill *spill)
{
	struct error ignored = {0};
	while (spill->runs.count) { /* left by an error; they may own arguments */
		struct sample_queue queue = {0};
		move_earliest(spill, &queue, &ignored);
		sample_queue_free(&queue);
	}
	vector_free(&spill->runs);
	close_file(spill);
}
