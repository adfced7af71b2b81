/* Writes the .fdata that llvm-bolt -data reads, as perf2bolt would. */
#pragma once

#include "output/destination.h"
#include "pgo/profile.h"

bool write_fdata(const struct profile *, struct destination *, struct error *);
