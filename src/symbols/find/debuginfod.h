/* The finder that asks the servers in DEBUGINFOD_URLS. It exists only if the user asked for it. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

struct debuginfod;

struct debuginfod *debuginfod_new(void);
void debuginfod_free(struct debuginfod *);

/* Downloads are shown from then on. */
void debuginfod_show_progress(struct debuginfod *, struct progress_display);

/* Adds at most one warning, for the first thing that went wrong. */
void debuginfod_warn(const struct debuginfod *, struct warnings *);
