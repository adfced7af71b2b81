/* The names and the code of the recorded kernel and its modules. */
#pragma once

#include "symbols/program.h"

/* These fill in a program, and its status. */
void kernel_load(struct program *);
void kernel_module_load(struct program *);

/* A hint that names will be wanted from a kernel of that release, which may be NULL. */
void kernel_expect(struct programs *, const char *release);
