#include "select/stage.h"

void copy_notes(struct batch *to, struct event *event, const struct batch *from)
{
	const struct note *notes = &from->notes.at[event->value];
	size_t count = 0;
	while (notes[count].key)
		count++;
	batch_attach_notes(to, event, notes, count);
}
