/* Turns what a conversion could not do into warnings, each with its cost and its remedy. */
#pragma once

#include "output/outputs.h"

void diagnose(const struct outputs *, struct warnings *);
