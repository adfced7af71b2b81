/* The PERF_RECORD_ lines that --show-mmap-events, --show-task-events and their kin add to the text. */
#pragma once

#include "input/script/scanner.h"

/* Passes the record on to the builder, and returns how many samples it says were lost. */
uint64_t script_record_read(struct builder *, const struct item *);
