/* Tells the user which programs and debug files were missing or wrong, and which of the given files were not
 * used. */
#pragma once

#include "output/results.h"

void warn_of_programs(const struct results *, struct warnings *);
