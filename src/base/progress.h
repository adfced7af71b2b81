/* How long work tells how far it has come. */
#pragma once

#include <stdint.h>

struct progress {
	void (*report)(void *context, uint64_t done, uint64_t total); /* or NULL */
	void *context;
};

/* Called only on the thread that started the work. */
static inline void progress_report(const struct progress *progress, uint64_t done, uint64_t total)
{
	if (progress->report)
		progress->report(progress->context, done, total);
}

/* Shows the user one task after another. */
struct progress_display {
	struct progress (*begin)(void *context, const char *task);
	void (*end)(void *context);
	void *context;

	/* Shows how many bytes of a file have come, until it is called without a name. `total` is 0 if
	 * unknown. Any thread may call it, but only one at a time. */
	void (*download)(void *context, const char *name, uint64_t done, uint64_t total);
};

static inline struct progress progress_begin(const struct progress_display *display, const char *task)
{
	return display->begin(display->context, task);
}

static inline void progress_end(const struct progress_display *display)
{
	display->end(display->context);
}
