/* Finds the vDSO of another kernel where the recording has no build id for it, as those of perf 7 have not.
 */
#pragma once

#include "symbols/program.h"

/* Loads the one in perf's cache that the kernel's release and the samples point to, if there is just one. */
void vdso_load_from_cache(struct program *);
