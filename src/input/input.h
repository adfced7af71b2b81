/* Reads the user's inputs into the catalog, each by the reader that its content calls for. */
#pragma once

#include "recording/recording.h"

bool inputs_read(struct catalog *, const char *const *paths, size_t count, struct error *);
