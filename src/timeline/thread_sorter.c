/* A held event is stored as it is in memory, followed by its arguments if it has any. An argument is its
 * struct, then the text of its key and of its value. One without a key ends them. */
#include "timeline/thread_sorter.h"

#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>

enum { MOST_BYTES_HELD = 8 << 20 };

struct spilled_part {
	uint64_t offset;
	size_t size;
};

struct held_thread {
	const struct thread *thread;
	VECTOR(struct spilled_part) spilled; /* these come before `bytes` */
	struct buffer bytes;
};

struct thread_sorter {
	struct batch_sink sink;
	VECTOR(struct held_thread) threads; /* in order of appearance */
	VECTOR(size_t) numbers;		    /* by thread: its place in `threads` from 1, or 0 */
	size_t bytes_held;
	struct file file;
	struct error error;
};

struct thread_sorter *thread_sorter_new(struct batch_sink sink)
{
	struct thread_sorter *sorter = NEW(struct thread_sorter);
	sorter->sink = sink;
	sorter->file = (struct file){-1, 0, copy_text("the temporary file of events")};
	return sorter;
}

void thread_sorter_free(struct thread_sorter *sorter)
{
	if (!sorter)
		return;
	vector_each (held, &sorter->threads) {
		vector_free(&held->spilled);
		buffer_free(&held->bytes);
	}
	vector_free(&sorter->threads);
	vector_free(&sorter->numbers);
	file_close(&sorter->file);
	free(sorter);
}

static struct held_thread *held_thread_of(struct thread_sorter *sorter, const struct thread *thread)
{
	vector_extend_to(&sorter->numbers, thread->index + 1);
	size_t *number = &sorter->numbers.at[thread->index];
	if (!*number) {
		vector_push(&sorter->threads, (struct held_thread){thread});
		*number = sorter->threads.count;
	}
	return &sorter->threads.at[*number - 1];
}

static void store_arguments(struct buffer *out, const struct argument *argument)
{
	for (; argument->key; argument++) {
		buffer_add(out, argument, sizeof *argument);
		buffer_add(out, argument->key, strlen(argument->key) + 1);
		if (argument->type == ARGUMENT_TEXT)
			buffer_add(out, argument->text, strlen(argument->text) + 1);
	}
	buffer_add(out, argument, sizeof *argument);
}

static void store_span(struct buffer *out, const struct batch *batch, const struct span *span)
{
	const struct event *first = batch->events.at + span->first, *end = first + span->count;
	for (const struct event *event = first; batch->arguments.count && event < end; event++) {
		if (event->flags & EVENT_HAS_ARGUMENTS) {
			buffer_add(out, first, (size_t)(event + 1 - first) * sizeof *first);
			store_arguments(out, &batch->arguments.at[event->value]);
			first = event + 1;
		}
	}
	buffer_add(out, first, (size_t)(end - first) * sizeof *first);
}

static void spill(struct thread_sorter *sorter, struct held_thread *held)
{
	struct file *file = &sorter->file;
	if (file->descriptor < 0)
		file->descriptor = open_unnamed(NULL);
	if (file->descriptor < 0 || !write_fully(file->descriptor, held->bytes.at, held->bytes.count))
		error_set(
			&sorter->error,
			"cannot sort events by thread in a temporary file: %s; set TMPDIR to a folder with room",
			strerror(errno));
	vector_push(&held->spilled, (struct spilled_part){file->size, held->bytes.count});
	file->size += held->bytes.count;
	sorter->bytes_held -= held->bytes.count;
	buffer_free(&held->bytes);
}

bool thread_sorter_hold(struct thread_sorter *sorter, const struct batch *batch)
{
	vector_each (span, &batch->spans)
		held_thread_of(sorter, span->thread);
	if (sorter->threads.count <= 1)
		return false;
	vector_each (span, &batch->spans) {
		struct buffer *bytes = &held_thread_of(sorter, span->thread)->bytes;
		size_t before = bytes->count;
		store_span(bytes, batch, span);
		sorter->bytes_held += bytes->count - before;
	}
	if (sorter->bytes_held > MOST_BYTES_HELD)
		vector_each (held, &sorter->threads)
			if (held->bytes.count)
				spill(sorter, held);
	return true;
}

static void restore_arguments(struct cursor *bytes, struct batch *batch, struct event *event)
{
	VECTOR(struct argument) arguments = {0};
	for (bool has_key = true; has_key;) {
		struct argument argument;
		memcpy(&argument, cursor_bytes(bytes, sizeof argument), sizeof argument);
		has_key = argument.key;
		if (has_key)
			argument.key = cursor_text(bytes);
		if (has_key && argument.type == ARGUMENT_TEXT)
			argument.text = cursor_text(bytes);
		vector_push(&arguments, argument);
	}
	batch_attach_arguments(batch, event, arguments.at);
	vector_free(&arguments);
}

static void restore_events(struct timeline *timeline, const struct buffer *stored)
{
	for (struct cursor bytes = cursor_over(stored->at, stored->count, false); cursor_left(&bytes);) {
		if (unlikely(timeline->next == timeline->limit))
			timeline_flush(timeline);
		struct event *event =
			memcpy(timeline->next++, cursor_bytes(&bytes, sizeof *event), sizeof *event);
		if (unlikely(event->flags & EVENT_HAS_ARGUMENTS))
			restore_arguments(&bytes, &timeline->batch, event);
	}
}

void thread_sorter_finish(struct thread_sorter *sorter)
{
	AUTO_BUFFER struct buffer stored = {0};
	struct timeline timeline;
	timeline_init(&timeline, sorter->sink);
	vector_each (held, &sorter->threads) {
		timeline_switch(&timeline, held->thread);
		vector_each (part, &held->spilled) {
			stored.count = 0;
			if (!error_is_set(&sorter->error) &&
			    file_read(&sorter->file, part->offset, buffer_room(&stored, part->size),
				      part->size, &sorter->error))
				stored.count = part->size;
			restore_events(&timeline, &stored);
		}
		restore_events(&timeline, &held->bytes);
	}
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
}

bool thread_sorter_check(const struct thread_sorter *sorter, struct error *error)
{
	return !error_is_set(&sorter->error) || fail(error, "%s", sorter->error.message);
}
