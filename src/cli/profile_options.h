/* The part of the command line that says which programs compiler profiles are for. */
#pragma once

#include "convert/options.h"

/* Makes one request of each compiler output for each program, with its name in place of %b. */
bool profile_options_expand(struct options *, struct error *);
