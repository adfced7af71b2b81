/* One conversion, from the inputs to the closing report. */
#pragma once

#include "cli/options.h"

enum exit_status convert(const struct options *);
