/* Growable bytes, for output that is put together in memory. All zeros is an empty one. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct buffer {
	char *at;
	size_t count, capacity;
};

/* Makes room for `size` more bytes and returns where they go. buffer_commit() says where they ended. */
static inline char *buffer_room(struct buffer *buffer, size_t size)
{
	vector_reserve(buffer, size);
	return buffer->at + buffer->count;
}

static inline void buffer_commit(struct buffer *buffer, const char *end)
{
	buffer->count = (size_t)(end - buffer->at);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	vector_append(buffer, bytes, size);
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
	vector_push(buffer, byte);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

PRINTF_LIKE(2) void buffer_printf(struct buffer *, const char *format, ...);

/* The contents as a C string, good until the next change. */
const char *buffer_text(struct buffer *);
void buffer_free(struct buffer *);

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))
