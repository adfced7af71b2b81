/* The reader of perf script's output, whatever fields it was asked for. */
#pragma once

#include "recording/recording.h"

bool is_script(struct cursor start);
bool script_read(struct recording_set *, const struct file *, struct error *);
