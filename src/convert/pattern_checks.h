/* Tells the user where --function or --hide matched less than they will expect. */
#pragma once

#include "convert/passes.h"

/* Warns of each pattern that matched nothing, and of inlined copies that the selection could not see. False
 * if nothing matched at all. */
bool check_patterns(struct passes *, struct error *);
