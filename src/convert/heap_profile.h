/* What differs for a heap profile: it has no times, and weights of its own. */
#pragma once

#include "convert/plan.h"

/* Makes the flame graph its default output, and refuses the outputs that do not go with the inputs. */
bool plan_heap_outputs(struct plan *, struct error *);
