#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(buffer_room(buffer, room), room, format, arguments);
		va_end(arguments);
		if (length < 0)
			out_of_memory();
		if ((size_t)length < room) {
			buffer->count += (size_t)length;
			return;
		}
		room = (size_t)length + 1;
	}
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_room(buffer, 1) = '\0';
	return buffer->at;
}

void buffer_free(struct buffer *buffer)
{
	vector_free(buffer);
}
