/* The faults of the CPU that made a trace, as libipt lists them. Those that need no flag, because the way
 * round them is harmless on any CPU, are named where that is done. */
#pragma once

#include "recording/trace_stream.h"

struct errata {
	bool bdm64, skd007, skd022, skl014;
};

struct errata errata_of(const struct trace_settings *);
