/* What a trace reports besides control flow, as timeline events. */
#pragma once

#include "stack/tracker.h"

void marks_take_mark(struct tracker *, const struct transfer *);
void marks_take_payload_bit(struct tracker *, const struct transfer *);
void marks_take_code(struct tracker *, const struct transfer *);
