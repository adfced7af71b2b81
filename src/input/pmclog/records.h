/* The records of a FreeBSD hwpmc log, in one form whichever release and machine wrote them. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"

enum { PMCLOG_DEEPEST_CHAIN = 512, PMCLOG_KERNEL_PID = -1 };

struct pmclog_layout {
	unsigned version; /* hwpmc's major one */
	bool is_swapped;
	bool is_narrow;	     /* addresses have 32 bits */
	uint64_t clock_rate; /* in ticks a second; 0 if the log does not say */
};

enum pmclog_kind {
	PMCLOG_UNKNOWN,
	PMCLOG_IGNORED,
	PMCLOG_SAMPLE,
	PMCLOG_COUNTER,
	PMCLOG_DROP,
	PMCLOG_MAP, /* from here on, they are about processes */
	PMCLOG_EXEC,
	PMCLOG_FORK,
	PMCLOG_EXIT,
	PMCLOG_PROCESS_NAME,
	PMCLOG_THREAD,
	PMCLOG_THREAD_EXIT,
};

/* Fields that do not apply to the kind are zero. Its pointers are valid until the next record is read. */
struct pmclog_record {
	enum pmclog_kind kind;
	uint64_t time; /* in nanoseconds */
	int32_t pid, tid, parent_pid, cpu;
	uint32_t counter, event;
	uint64_t count;	       /* a counter's period, or how many samples were dropped; 0 if unknown */
	uint64_t address;      /* of a mapping. Of an exec: the entry, or from version 10 the linker's base */
	uint64_t program_base; /* of an exec, from version 10 */
	unsigned page_shift;
	const char *text; /* a path or a name */
	bool is_in_kernel;
	struct cursor chain; /* at least one address; see pmclog_address() */
};

struct pmclog_records {
	const struct file *file;
	struct pmclog_layout layout;
	uint8_t *window;
	struct cursor unread; /* of the window */
	uint64_t window_end;  /* in the file */

	uint64_t damaged_bytes, first_damage;
	uint64_t cut; /* where the last record starts if it is incomplete, else 0 */
};

bool pmclog_starts_log(struct cursor first_bytes);
bool pmclog_find_layout(const struct file *, struct pmclog_layout *, struct error *);

void pmclog_records_init(struct pmclog_records *, const struct file *, struct pmclog_layout);
void pmclog_records_deinit(struct pmclog_records *);

/* False at the end, or on an error. It steps over damage. */
bool pmclog_records_next(struct pmclog_records *, struct pmclog_record *, struct error *);

static inline uint64_t pmclog_records_offset(const struct pmclog_records *records)
{
	return records->window_end - cursor_left(&records->unread);
}

/* The log is made of 32-bit words, and the low one comes first in either byte order. */
static inline uint64_t pmclog_u64(struct cursor *cursor)
{
	uint64_t low = cursor_u32(cursor);
	return low | (uint64_t)cursor_u32(cursor) << 32;
}

static inline uint64_t pmclog_address(const struct pmclog_layout *layout, struct cursor *cursor)
{
	return layout->is_narrow ? cursor_u32(cursor) : pmclog_u64(cursor);
}
