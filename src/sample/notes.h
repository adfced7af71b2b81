/* The arguments of a sample that is shown as a mark. */
#pragma once

#include "sample/backtrace.h"
#include "stack/event.h"

/* Its fields, CPU and stack, ended by a note without a key: one block from malloc(), strings and all. */
struct note *notes_of_sample(const struct sample *, const struct backtrace *, struct functions *);
