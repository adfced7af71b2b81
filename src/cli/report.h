/* The closing lines on standard error. */
#pragma once

#include "output/format.h"

void report_error(const struct error *); /* if it is set */
void report_warnings(const struct warnings *);
void report_results(const struct results *);
