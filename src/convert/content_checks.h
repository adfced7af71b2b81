/* Refuses a conversion whose recordings lack what it asks for, and says how to get that. */
#pragma once

#include "convert/passes.h"

/* Before it: what only some kinds of recording can give. */
bool check_kind(const struct plan *, struct error *);

/* After it: a result that would be empty. */
bool check_for_content(struct passes *, const struct results *, struct error *);
