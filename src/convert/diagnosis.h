/* Turns what a conversion could not do into warnings, each with its cost and its remedy. */
#pragma once

#include "convert/plan.h"

void diagnose(const struct plan *, const struct results *);
