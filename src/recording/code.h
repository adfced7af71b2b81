/* Where a thread was, down to the instruction. The decoder and the sample resolver make these only on
 * request, and they last until the outputs are written. */
#pragma once

#include "arch/arch.h"
#include "symbols/function.h"

/* Instructions of a trace that ran one after another, without a taken branch between them. */
struct code_range {
	uint64_t address;	  /* in the program */
	uint64_t virtual_address; /* only for a listing */
	function_id function;
	uint32_t instructions;
	struct cursor bytes; /* as they were then: a JIT or the kernel may have changed them since */
	enum architecture architecture;
	bool ends_in_taken_branch;
	bool is_hidden_stub;
	struct range_cost *cost; /* NULL at first; it spares analysis/code_costs.c a look-up for each run */
};

/* How often a range ran, how often its last instruction then branched, and how long it took in all. */
struct code_count {
	struct code_range *range;
	uint64_t runs, times_taken, time;
};

struct code_counts {
	struct code_count *at;
	size_t count, capacity;
};

/* A frame of a sampled stack. Stacks share their outer frames. */
struct sampled_frame {
	const struct sampled_frame *caller; /* or NULL */
	function_id function;
	bool is_inlined;	 /* a frame of text that the debug info at its caller's address has too */
	struct program *program; /* NULL if the address is unknown */
	uint64_t address;	 /* in the program; in a caller, one byte before the return address */
};
