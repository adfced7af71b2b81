/* How often control ran from one basic block into the next without a jump. A recording shows only taken
 * branches and the ranges between them, so the blocks have to be found in the code. */
#pragma once

#include "pgo/profile.h"

/* Each row goes from the last instruction of a block to the first of the next. As in BOLT, a block begins at
 * the target of a jump and after a conditional one, but not after a call. */
struct rows profile_fall_throughs(const struct profile *);
