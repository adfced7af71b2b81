/* The colour of a program in a flame graph. It follows from the name alone, so it is the same in every graph.
 */
#pragma once

#include "base/text.h"
#include "symbols/program.h"

/* As "#rrggbb": red for the kernel, green for generated code, a yellow for an executable, and from teal
 * through blue to pink for a library. Frames without a program are grey. */
struct short_text program_colour(const struct program *);
struct short_text kernel_colour(void);
