/* Turns the branches that `perf script --itrace=b` prints into transfers. */
#pragma once

#include "input/script/scanner.h"

/* Text does not tell the length of a call, which is at least 2 bytes and seldom more than 8. */
enum { SHORTEST_CALL = 2, CALL_LENGTH_SLACK = 6 };

bool script_read_transfers(struct script *, struct transfer_sink, const struct progress *, struct error *);
