#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set_as(enum error_kind kind, struct error *error, const char *format, ...)
{
	if (error_is_set(error))
		return;
	error->kind = kind;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof error->message, format, arguments);
	va_end(arguments);
}

void warnings_add(struct warnings *warnings, const char *code, const char *format, ...)
{
	struct error text;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text.message, sizeof text.message, format, arguments);
	va_end(arguments);

	vector_each (known, &warnings->list)
		if (strcmp(known->message, text.message) == 0)
			return;
	vector_push(&warnings->list, (struct warning){code, copy_text(text.message)});
}

bool warnings_have(const struct warnings *warnings, const char *code)
{
	vector_each (warning, &warnings->list)
		if (strcmp(warning->code, code) == 0)
			return true;
	return false;
}

void warnings_free(struct warnings *warnings)
{
	vector_each (warning, &warnings->list)
		free(warning->message);
	vector_free(&warnings->list);
}
