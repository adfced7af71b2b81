#include "sample/arguments.h"

#include "base/buffer.h"

static const char *keep(char **room, const char *text)
{
	const char *kept = *room;
	*room = stpcpy(*room, text) + 1;
	return kept;
}

static struct argument *pack(const struct argument *arguments, size_t count)
{
	size_t size = (count + 1) * sizeof *arguments;
	for (size_t i = 0; i < count; i++)
		size += strlen(arguments[i].key) + 1 +
			(arguments[i].type == ARGUMENT_TEXT ? strlen(arguments[i].text) + 1 : 0);
	struct argument *packed = allocate_zeroed(size, 1);
	char *room = (char *)(packed + count + 1);
	for (size_t i = 0; i < count; i++) {
		packed[i] = arguments[i];
		packed[i].key = keep(&room, arguments[i].key);
		if (arguments[i].type == ARGUMENT_TEXT)
			packed[i].text = keep(&room, arguments[i].text);
	}
	return packed;
}

struct argument *arguments_of_sample(const struct sample *sample, const struct backtrace *backtrace,
				     struct functions *functions)
{
	AUTO_FREE struct argument *arguments = allocate_zeroed(sample->field_count + 2, sizeof *arguments);
	size_t count = 0;
	for (size_t i = 0; i < sample->field_count; i++) {
		const struct sample_field *field = &sample->fields[i];
		arguments[count++] =
			field->text ? (struct argument){field->name, ARGUMENT_TEXT, .text = field->text}
				    : (struct argument){field->name, ARGUMENT_COUNT, .number = field->number};
	}
	if (sample->cpu >= 0)
		arguments[count++] =
			(struct argument){"on_cpu", ARGUMENT_COUNT, .number = (uint64_t)sample->cpu};

	AUTO_BUFFER struct buffer stack = {0};
	for (size_t i = backtrace->functions.count; i--;) {
		buffer_add_text(&stack, function_name(functions, backtrace->functions.at[i]));
		buffer_add_text(&stack, i ? ";" : "");
	}
	arguments[count++] = (struct argument){"stack", ARGUMENT_TEXT, .text = buffer_text(&stack)};
	return pack(arguments, count);
}
