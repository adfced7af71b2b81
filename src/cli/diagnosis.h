/* Turns what a conversion could not do into warnings, each with its cost and its remedy. */
#pragma once

#include "output/format.h"

void diagnose(const struct results *, struct warnings *, bool is_verbose);
