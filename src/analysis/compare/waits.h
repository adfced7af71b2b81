/* All waits of a run are one function, [off-cpu], in which a longer wait in one place would be hidden by a
 * shorter one in another. This gives each waiting function its own, such as "fetch [off-cpu]". Likewise for
 * [syscall]. */
#pragma once

#include "analysis/compare/runs.h"

/* Fills in `parted`, which must be empty, and returns it; or returns `runs` if they have no waits. */
const struct runs *waits_part_by_caller(const struct runs *runs, struct runs *parted);

/* Whether it is [off-cpu] or [syscall], alone or with a function's name before it. */
bool waits_is_wait(const char *function);

/* Whether a wait may count for this function. Those in the kernel and the C library count for the caller. */
bool waits_can_own(const char *function, const char *program);

/* Whether it stands for the time in which a thread could run, but had no CPU. */
bool waits_is_for_cpu(const char *function);
