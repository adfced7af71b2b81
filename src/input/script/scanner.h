/* Puts the lines of perf script's output together into samples, branches and other items. */
#pragma once

#include "base/progress.h"
#include "input/script/frame.h"
#include "input/script/heading.h"

/* One file of text, and what the first pass learnt of it. */
struct script {
	const struct file *file;
	struct recording *recording;
	unsigned layout;     /* a set of layout_field */
	bool is_overwritten; /* these two as in struct lines */
	uint64_t first_overwritten;
	uint64_t cut_line; /* the number of the last line, if that is incomplete; else 0 */
	struct names names;
	struct map programs; /* by interned path */
};

enum item_kind {
	ITEM_SAMPLE,
	ITEM_DEFERRED_STACK, /* the frames in user space of earlier samples */
	ITEM_BRANCH,	     /* of a hardware trace */
	ITEM_TRACE_EVENT,    /* cbr, ptwrite and the like */
	ITEM_TRACE_ERROR,
	ITEM_RECORD,   /* PERF_RECORD_..., from --show-mmap-events and the like */
	ITEM_LOSS,     /* a warning of perf's that data is missing */
	ITEM_FRAGMENT, /* a frame or a branch that has lost its heading */
	ITEM_UNREADABLE,
};

struct item {
	enum item_kind kind;
	uint64_t line;
	struct origin origin;
	bool is_untimed;	     /* then a sample or a new name has a time from untimed_clock.h */
	const char *command, *event; /* interned, or NULL */
	bool has_period, is_tracepoint;
	uint64_t period;
	const char *text; /* what follows the heading */
	VECTOR(struct script_frame) frames;
	VECTOR(struct branch) branches;
};

struct item_sink {
	bool (*take)(void *context, const struct item *); /* false asks for no more */
	void *context;
};

bool script_scan(struct script *, struct item_sink, const struct progress *, struct error *);

static inline struct program *script_program(const struct script *script, const char *path)
{
	return map_get_pointer(&script->programs, (uintptr_t)path, 0);
}

/* NULL only if the file has changed since the first pass. */
static inline const struct thread *script_thread(const struct script *script, struct origin origin)
{
	return recording_thread(script->recording, origin.tid, origin.cpu, origin.time);
}
