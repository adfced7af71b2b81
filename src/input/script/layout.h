/* Finds out which fields perf script was asked for, from the first few thousand samples of a file. */
#pragma once

#include "base/file.h"

/* Gives a set of layout_field. False if the file cannot be read. */
bool script_find_layout(const struct file *, unsigned *layout, struct error *);
