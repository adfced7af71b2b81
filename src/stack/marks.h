/* What a trace reports besides control flow, as timeline events. */
#pragma once

#include "stack/tracker.h"

void take_mark(struct tracker *, const struct transfer *);
void take_payload_bit(struct tracker *, const struct transfer *);
void take_code(struct tracker *, const struct transfer *);
