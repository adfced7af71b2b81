/* Writes the summary's member "comparison". Scripts depend on its keys: add to them, but never change one. */
#pragma once

#include "output/results.h"

void summary_add_comparison(struct buffer *, const struct results *);
