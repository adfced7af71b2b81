/* Warns of what makes costs and coverage by line incomplete, or shows them against the wrong text. */
#pragma once

#include "output/results.h"

void source_advise(const struct results *);
