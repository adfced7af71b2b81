/* The bugs of the CPU that made a trace, as libipt lists them. A bug whose workaround is harmless on any CPU
 * has no flag here, and is named at the workaround. */
#pragma once

#include "recording/trace_stream.h"

struct errata {
	bool bdm64, skd007, skd022, skl014;
};

struct errata errata_of(const struct intel_pt_settings *);
