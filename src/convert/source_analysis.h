/* What the outputs by source line need once the costs of all instructions are known: their lines, the
 * functions to annotate and the coverage. It warns of the debug info and the sources that are missing or do
 * not fit. */
#pragma once

#include "convert/passes.h"

/* Decides who counts the code, and refuses a plan whose stacks would have no addresses. */
bool source_analysis_plan(struct plan *, struct error *);

bool source_analysis_run(struct passes *, struct results *, struct error *);
