/* The first line of a sample in perf script's output: COMM PID/TID [CPU] TIME: PERIOD EVENT: and the rest.
 * Any of these can be absent, and a command such as "Worker 1/4" or "job 1.5: run" can look like any of
 * them. So a line is read by the layout of its file, which layout.c finds. */
#pragma once

#include "input/script/words.h"
#include "recording/builder.h"

/* A layout is a set of these: the fields that every heading has, and that show where the command ends. The
 * other fields may differ from one event to the next, and are told by their place and width. */
enum layout_field { LAYOUT_IDS = 1 << 0, LAYOUT_TIME = 1 << 1, LAYOUT_EVENT = 1 << 2, LAYOUT_MISC = 1 << 3 };

struct heading {
	unsigned layout;
	struct word command, event; /* may be empty */
	struct origin origin;	    /* what is absent is 0 for the time, and -1 for the rest */
	bool has_padded_ids;	    /* as perf prints them; a number in a command seldom is */
	bool has_period;
	uint64_t period;
	const char *rest;
};

/* False if the line does not fit the layout. */
bool heading_parse(struct heading *, const char *line, unsigned layout);

/* From the layout that says most to the empty one. LAYOUT_MISC may be added to any. */
enum { LAYOUT_COUNT = 6 };
extern const unsigned heading_layouts[LAYOUT_COUNT];

/* For a line on its own: reads it by the first layout that fits. */
bool heading_guess(struct heading *, const char *line);

/* Whether the text is a PERF_RECORD_ line or a deferred stack, which have no period and no event. */
bool is_record_text(const char *text);
