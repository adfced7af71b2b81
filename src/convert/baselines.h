/* Loads what --baseline names. A recording is converted as the inputs will be, and only its runs are kept. */
#pragma once

#include "base/progress.h"
#include "convert/command.h"

/* Fills in the command's baseline. */
bool baselines_load(struct command *, struct progress_display, struct error *);
