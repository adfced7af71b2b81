/* --split: the outputs of each input. */
#pragma once

#include "convert/options.h"
#include "input/input.h"

/* Refuses names that would be the same for two inputs. */
bool split_check(const struct options *, const struct inputs *, struct error *);

/* `path` with the input's name for each %i. It lasts as long as `texts`. */
const char *split_path(const char *path, const struct input *, struct arena *texts);
