/* From Linux 6.19 on, a sample in the kernel may hold only a cookie in place of its user stack. The stack
 * follows in a record of its own, any time later, when the thread returns to user space. */
#pragma once

#include "input/perf/records.h"

/* All zeros is an empty one. */
struct perf_deferred {
	struct map by_cookie, by_hash; /* equal stacks are kept once */
	struct arena arena;
};

/* False if the record is of another kind, or damaged. */
bool perf_deferred_read(struct perf_deferred *, const struct perf_record *);

/* The addresses as the record held them; none if it is missing. */
struct cursor perf_deferred_find(const struct perf_deferred *, uint64_t cookie);
void perf_deferred_free(struct perf_deferred *);
