/* The closing lines on standard error. */
#pragma once

#include "output/outputs.h"

void report_warnings(const struct warnings *);
void report_results(const struct outputs *);
