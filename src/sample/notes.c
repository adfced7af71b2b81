#include "sample/notes.h"

#include "base/buffer.h"

static const char *keep(char **room, const char *text)
{
	const char *kept = *room;
	*room = stpcpy(*room, text) + 1;
	return kept;
}

static struct note *pack(const struct note *notes, size_t count)
{
	size_t size = (count + 1) * sizeof *notes;
	for (size_t i = 0; i < count; i++)
		size += strlen(notes[i].key) + 1 +
			(notes[i].type == NOTE_TEXT ? strlen(notes[i].text) + 1 : 0);
	struct note *packed = allocate_zeroed(size, 1);
	char *room = (char *)(packed + count + 1);
	for (size_t i = 0; i < count; i++) {
		packed[i] = notes[i];
		packed[i].key = keep(&room, notes[i].key);
		if (notes[i].type == NOTE_TEXT)
			packed[i].text = keep(&room, notes[i].text);
	}
	return packed;
}

struct note *notes_of_sample(const struct sample *sample, const struct backtrace *backtrace,
			     struct functions *functions)
{
	AUTO_FREE struct note *notes = allocate_zeroed(sample->field_count + 2, sizeof *notes);
	size_t count = 0;
	for (size_t i = 0; i < sample->field_count; i++) {
		const struct sample_field *field = &sample->fields[i];
		notes[count++] = field->text
					 ? (struct note){field->name, NOTE_TEXT, .text = field->text}
					 : (struct note){field->name, NOTE_COUNT, .number = field->number};
	}
	if (sample->cpu >= 0)
		notes[count++] = (struct note){"on_cpu", NOTE_COUNT, .number = (uint64_t)sample->cpu};

	AUTO_BUFFER struct buffer stack = {0};
	for (size_t i = backtrace->functions.count; i--;) {
		buffer_add_text(&stack, function_name(functions, backtrace->functions.at[i]));
		buffer_add_text(&stack, i ? ";" : "");
	}
	notes[count++] = (struct note){"stack", NOTE_TEXT, .text = buffer_text(&stack)};
	return pack(notes, count);
}
