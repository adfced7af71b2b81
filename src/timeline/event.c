#include "timeline/event.h"

#include "timeline/shared_events.h"

static void release_deferred(struct batch *batch)
{
	vector_each (copy, &batch->deferred)
		shared_events_release(copy->from);
	batch->deferred.count = 0;
}

void batch_complete(struct batch *batch)
{
	vector_each (copy, &batch->deferred) {
		const struct event *from = copy->from->at + copy->first;
		const uint16_t depth = copy->depth;
		for (struct event *event = batch->events.at + copy->place, *end = event + copy->count;
		     event < end; event++, from++) {
			*event = *from;
			event->depth = (uint16_t)(from->depth + depth);
		}
	}
	release_deferred(batch);
}

void batch_clear(struct batch *batch)
{
	release_deferred(batch);
	batch->events.count = batch->spans.count = batch->arguments.count = 0;
	arena_free(&batch->texts);
}

void batch_free(struct batch *batch)
{
	release_deferred(batch);
	vector_free(&batch->deferred);
	vector_free(&batch->events);
	vector_free(&batch->spans);
	vector_free(&batch->arguments);
	arena_free(&batch->texts);
}

void batch_attach_arguments(struct batch *batch, struct event *event, const struct argument *arguments)
{
	event->flags |= EVENT_HAS_ARGUMENTS;
	event->value = batch->arguments.count;
	for (; arguments->key; arguments++) {
		struct argument argument = *arguments;
		argument.key = arena_copy_text(&batch->texts, argument.key, strlen(argument.key));
		if (argument.type == ARGUMENT_TEXT)
			argument.text = arena_copy_text(&batch->texts, argument.text, strlen(argument.text));
		vector_push(&batch->arguments, argument);
	}
	vector_push(&batch->arguments, (struct argument){0});
}
