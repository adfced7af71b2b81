/* Carries out a command line: converts, reports, and judges the gates. */
#pragma once

#include "convert/options.h"

enum exit_status { EXIT_CONVERTED, EXIT_FAILED, EXIT_USAGE, EXIT_GATE_FAILED };

enum exit_status run_command(const struct options *);
