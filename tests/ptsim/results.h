/* What really happened in a simulated run: its totals, and the work that was done under each call stack. */
#ifndef RESULTS_H
#define RESULTS_H

#include <stdint.h>

struct totals {
	uint64_t threads, instructions, calls, returns, syscalls, overflows;
};

/* The stacks are the nodes of a call tree. Names must be interned. */
enum { TREE_ROOT };
uint32_t tree_child(uint32_t parent, const char *function);
void tree_spend(uint32_t node, uint64_t insns, uint64_t cycles);

/* A root for a thread whose outer frames are not known yet. */
uint32_t tree_unknown_root(void);

/* Names such a root, and returns a new one above it. */
uint32_t tree_name_root(uint32_t root, const char *function);

/* Writes RECORDING.totals, RECORDING.stacks and RECORDING.aliases. */
void results_write(const char *recording, const struct totals *);

#endif
