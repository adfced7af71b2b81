/* Walks the copy of the user stack that perf record --call-graph dwarf puts in a sample. */
#pragma once

#include "sample/backtrace.h"

bool unwind_is_possible(const struct sample *);

/* Adds the user frames. `places` is visiting the sample. */
void unwind(struct places *, const struct sample *, struct backtrace *);

/* On Arm, a function that has not saved its return address is missing its caller in a chain of frame
 * pointers. That address, if the sample has it and `innermost` is such a place; or else 0. */
uint64_t unwind_link_register(const struct sample *, struct place *innermost);
