/* What a reader has told the builder, kept until all of it can be applied in order of time. There can be
 * millions of changes, so each takes only the room that its kind needs, and they are freed as they are
 * applied. */
#pragma once

#include "recording/builder.h"

enum change_kind { SEEN, LISTED, NAME, RENAME, EXEC, FORK, EXIT, MAP, TRACE_START };

struct sideband_change {
	struct origin origin;
	enum change_kind kind;
	uint32_t number; /* in the order they were added */
	union {		 /* a kind that uses none of these has no room for them */
		const char *name;
		struct {
			int32_t pid, tid;
		} parent;
		struct {
			uint64_t start, size, offset;
			const struct mapped_file *file; /* shared by its mappings, so without their places */
		} mapping;
	};
};

/* The result stays where it is, and is to be filled in. */
struct sideband_change *sideband_log_add(struct sideband_log *, enum change_kind);

/* They are numbered from 0, as they were added. */
struct sideband_change *sideband_log_get(const struct sideband_log *, size_t number);

/* Calls `apply` for each change, by time and then in the order they were added, and frees the log. */
void sideband_log_drain(struct sideband_log *, void (*apply)(void *context, const struct sideband_change *),
			void *context);
