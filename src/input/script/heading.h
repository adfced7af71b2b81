/* The first line of a sample in perf script's output: COMM PID/TID [CPU] TIME: PERIOD EVENT: and the rest.
 * Any of these can be absent, and a command can look like any of them. So the time, or else the event, is
 * found first, and the others by their place around it. */
#pragma once

#include "input/script/words.h"
#include "recording/builder.h"

/* How surely a line is one. In a file with lines of one grade, those of a lower are something else. */
enum heading_grade { HEADING_IS_BARE, HEADING_HAS_THREAD, HEADING_HAS_TIME };

struct heading {
	enum heading_grade grade;
	struct word command, event; /* may be empty */
	struct origin origin;	    /* what is absent is 0 for the time, and -1 for the rest */
	bool has_thread, has_period;
	uint64_t period;
	const char *rest;
};

struct heading heading_parse(const char *line);
