/* The command line. A new flag is a row in flags.c and a field in struct options. */
#pragma once

#include "convert/options.h"

enum { MOST_JOBS = 1024 };

/* Fills in the defaults too. options_free() follows, whatever the result. */
bool flags_parse(struct options *, int argc, char **argv, struct error *);
void flags_add_help(struct buffer *);
