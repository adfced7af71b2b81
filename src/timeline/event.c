#include "timeline/event.h"

void batch_clear(struct batch *batch)
{
	batch->events.count = batch->spans.count = batch->arguments.count = 0;
	arena_free(&batch->texts);
}

void batch_free(struct batch *batch)
{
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
