/* The closing lines on standard error. */
#pragma once

#include "cli/options.h"

void report_error(const struct error *, enum exit_status); /* if it is set */
void report_warnings(const struct warnings *);
void report_results(const struct outputs *);
