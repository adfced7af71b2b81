/* Turns what a conversion could not do into warnings, each with its cost and its remedy. */
#pragma once

#include "cli/options.h"

void diagnose(const struct options *, const struct outputs *, struct warnings *);
