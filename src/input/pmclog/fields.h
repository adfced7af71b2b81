/* The fields of one pmclog record. Only records.c uses it. */
#pragma once

#include "input/pmclog/records.h"

enum { PMCLOG_MAGIC = 0xee, PMCLOG_OLD_INITIALIZE = 2, PMCLOG_INITIALIZE = 3 };

/* Up to FreeBSD 11: no thread ids, and the time of day in place of a clock's ticks. */
static inline bool pmclog_is_old(const struct pmclog_layout *layout)
{
	return layout->version < 9;
}

static inline size_t pmclog_header_size(const struct pmclog_layout *layout)
{
	return pmclog_is_old(layout) ? 12 : 16;
}

/* `bytes` is the whole record. False if it is not what its type says. */
bool pmclog_parse(const struct pmclog_layout *, struct cursor bytes, struct pmclog_record *);
