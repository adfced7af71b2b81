/* What a program does on its way to an exception or a longjmp that tells where control will land. */
#pragma once

#include "stack/tracker.h"

/* Takes note of the innermost frame, whose function has just been entered with TO_UNWIND_HELPER. */
void unwinding_take_helper(struct tracker *);

/* The index of the frame at which the unwinder stopped, if it is the unwinder that jumps now; else SIZE_MAX.
 */
size_t unwinding_last_frame(const struct tracker *);
