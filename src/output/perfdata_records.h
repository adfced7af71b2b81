/* Puts the records of a perf.data file together, in this machine's byte order. */
#pragma once

#include "base/buffer.h"
#include "recording/thread.h"

#include <linux/perf_event.h>

static inline void perfdata_add_u32(struct buffer *out, uint32_t value)
{
	buffer_add(out, &value, sizeof value);
}

static inline void perfdata_add_u64(struct buffer *out, uint64_t value)
{
	buffer_add(out, &value, sizeof value);
}

/* With zeros after it, up to a multiple of 8 bytes. */
static inline void perfdata_add_text(struct buffer *out, const char *text)
{
	enum { LONGEST = 4095 }; /* perf's own buffer for a path holds no more */
	size_t length = strnlen(text, LONGEST);
	buffer_add(out, text, length);
	vector_extend_to(out, out->count + 8 - length % 8);
}

/* Returns where the record starts, for perfdata_end_record(). */
static inline size_t perfdata_begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
	buffer_add(out, &(struct perf_event_header){.type = type, .misc = misc},
		   sizeof(struct perf_event_header));
	return out->count - sizeof(struct perf_event_header);
}

static inline void perfdata_end_record(struct buffer *out, size_t start)
{
	uint16_t size = (uint16_t)(out->count - start);
	memcpy(out->at + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

/* Ids are those that the timelines show, which no two recordings share. The kernel is the NULL thread. */
static inline uint32_t perfdata_pid(const struct thread *thread)
{
	return thread ? (uint32_t)thread->process->shown_pid : UINT32_MAX;
}

static inline uint32_t perfdata_tid(const struct thread *thread)
{
	if (!thread)
		return 0;
	return thread->tid == thread->process->pid ? perfdata_pid(thread) : (uint32_t)thread->shown_tid;
}

static inline void perfdata_add_ids(struct buffer *out, const struct thread *thread)
{
	perfdata_add_u32(out, perfdata_pid(thread));
	perfdata_add_u32(out, perfdata_tid(thread));
}
