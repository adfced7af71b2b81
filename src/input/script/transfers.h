/* Turns the branches that `perf script --itrace=b` prints into transfers. */
#pragma once

#include "input/script/scanner.h"

bool script_read_transfers(struct script *, struct transfer_sink, const struct progress *, struct error *);
