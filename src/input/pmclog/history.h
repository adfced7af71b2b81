/* Collects what a log says of processes and threads, and tells the builder in order of time. */
#pragma once

#include "input/pmclog/records.h"
#include "recording/builder.h"

struct pmclog_entry;

struct pmclog_history {
	struct builder *builder;
	VECTOR(struct pmclog_entry) entries;
	struct map forks_by_pid, first_samples;
};

/* Takes a record of any kind. */
void pmclog_history_add(struct pmclog_history *, const struct pmclog_record *);

/* Also frees the history. */
void pmclog_history_finish(struct pmclog_history *, unsigned version);

/* The builder's ids for a sample's thread. Where the log has no threads, a process is one. */
static inline struct origin pmclog_origin(const struct pmclog_record *record)
{
	int32_t pid = MAX(record->pid, 0);
	return (struct origin){record->time, pid, record->tid > 0 ? record->tid : pid, NO_CPU};
}
