/* Turns --last into a time, by a pass of its own. */
#pragma once

#include "convert/passes.h"

/* Moves the start of the plan's selection up to that of the Nth last of its calls. */
bool plan_last_calls(struct plan *, struct progress_display, struct error *);
