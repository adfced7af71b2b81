/* Standard error: messages, and a progress bar where that is a terminal. */
#pragma once

#include "base/compiler.h"
#include "base/progress.h"

#include <stdbool.h>

/* Prints a line, in which text from a recording can do no harm. */
PRINTF_LIKE(1) void say(const char *format, ...);

struct progress_bar {
	bool is_wanted, is_drawn;
	const char *task;
	double started, drawn, download_drawn; /* in seconds */
};

/* The bar appears only once a task has taken a moment. */
struct progress_display progress_bar_init(struct progress_bar *, bool is_quiet);
