/* What perf record's command line, which the file keeps, tells about the run and the files that it wrote. */
#pragma once

#include "base/cursor.h"

/* All zeros if the command line is unknown. */
struct perf_command_line {
	uint64_t hash;
	bool switches_output;
	uint64_t switch_size, switch_period; /* in bytes and nanoseconds; 0 unless that makes it switch */
	bool deletes_old_files;		     /* --switch-max-files */
	bool keeps_only_parts;		     /* --overwrite, --delay, --control: it is meant to have holes */
	bool has_filter;		     /* --filter, or simpleperf's --addr-filter */
};

/* Takes the next word. */
void perf_command_line_add(struct perf_command_line *, const char *word);
