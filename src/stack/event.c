#include "stack/event.h"

void batch_clear(struct batch *batch)
{
	batch->events.count = batch->spans.count = batch->notes.count = 0;
	arena_free(&batch->texts);
}

void batch_free(struct batch *batch)
{
	vector_free(&batch->events);
	vector_free(&batch->spans);
	vector_free(&batch->notes);
	arena_free(&batch->texts);
}

void batch_attach_notes(struct batch *batch, struct event *event, const struct note *notes)
{
	event->flags |= EVENT_HAS_NOTES;
	event->value = batch->notes.count;
	for (; notes->key; notes++) {
		struct note note = *notes;
		note.key = arena_copy_text(&batch->texts, note.key, strlen(note.key));
		if (note.type == NOTE_TEXT)
			note.text = arena_copy_text(&batch->texts, note.text, strlen(note.text));
		vector_push(&batch->notes, note);
	}
	vector_push(&batch->notes, (struct note){0});
}
