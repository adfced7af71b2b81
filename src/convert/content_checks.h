/* Refuses a conversion whose recordings lack what it asks for, and says how to get that. */
#pragma once

#include "convert/passes.h"

/* Before it: what only some kinds of recording can give. */
bool check_kind(const struct options *, const struct recording_set *, struct error *);

/* After it: a result that would be empty. */
bool check_for_content(const struct passes *, const struct results *, struct error *);
