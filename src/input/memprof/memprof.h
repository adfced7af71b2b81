/* Reads what a program built with clang -fmemory-profile wrote. Each allocation context becomes a sample
 * of the events "bytes", "allocations" and "accesses". */
#pragma once

#include "recording/recording.h"

bool memprof_recognize(struct cursor first_bytes);
bool memprof_read(struct recording_set *, const struct file *, struct error *);
