/* The pass that profiles single calls, for the output `outliers`. It decodes with inlined functions and call
 * sites, which the other outputs do not pay for, and so it follows their pass. */
#pragma once

#include "convert/passes.h"

/* Without --function, it ranks the functions of the finished results and profiles the first. */
bool outlier_pass_run(struct passes *, struct results *, struct error *);
