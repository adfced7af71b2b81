/* How to get from a function's registers to its caller's, by .eh_frame or .debug_frame. Safe for threads. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

#include <elfutils/libdw.h>

struct program;

enum { UNWIND_REGISTERS = 33 }; /* by DWARF's numbers: AArch64 has the most that matter */

/* A DWARF expression for a value. */
struct unwind_step {
	const Dwarf_Op *operations;
	uint32_t count;
	uint8_t target;	    /* the register that gets it */
	bool gives_address; /* the value is the word there */
};

struct unwind_rule {
	struct unwind_step frame_address;
	bool is_outermost;
	bool is_signal_frame; /* so the caller was interrupted, and made no call */
	uint8_t return_register, count;
	struct unwind_step steps[]; /* registers without one keep their values */
};

struct unwind_rules {
	bool is_opened;
	Dwarf_CFI *eh_frame;
	struct map by_address;
	struct arena arena;
};

/* NULL if there is none. It lasts as long as the program. */
const struct unwind_rule *program_unwind_rule(struct program *, uint64_t address);
void unwind_rules_free(struct unwind_rules *);
