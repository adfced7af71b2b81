/* llvm-profgen and create_gcov turn addresses into source lines, so they need the program's debug info. */
#pragma once

#include "base/error.h"
#include "pgo/profile.h"

/* Returns the newest version of DWARF in the profile's program. If it has none, warns and returns 0. */
unsigned profile_require_dwarf(const struct profile *, struct warnings *);
