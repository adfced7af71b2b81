/* The arguments of a sample that is shown as a mark. */
#pragma once

#include "sample/backtrace.h"
#include "timeline/event.h"

/* Its fields, CPU and stack, ended by an argument without a key: one block from malloc(), strings and all. */
struct argument *arguments_of_sample(const struct sample *, const struct backtrace *, struct functions *);
