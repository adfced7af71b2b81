/* One thing that a reader has told the builder, kept until all can be played in order of time. */
#pragma once

#include "recording/builder.h"

enum change_kind { SEEN, NAME, RENAME, EXEC, FORK, EXIT, MAP, SWITCH_IN, SWITCH_OUT, TRACE_START };

struct sideband_change {
	struct origin origin;
	enum change_kind kind;
	size_t order;
	union {
		const char *name;
		size_t mapped_file;
		struct {
			int32_t pid, tid;
		} parent;
	};
};
