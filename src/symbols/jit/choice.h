/* Finds the jitdump or the perf map of a process, and tells it from those of other containers. */
#pragma once

#include "symbols/program.h"

/* Fills in a program of generated code. False if nothing is known to describe it. */
bool jit_load(struct program *);
