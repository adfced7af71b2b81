/* The log of a whole machine, written by machinelog.c and read by replay.c.
 *
 * A run is a folder: "steps" (an array of struct machine_step), "instructions" (the addresses of each block's
 * instructions, and of its end), and the files that init.c sends out of the machine.
 */
#ifndef MACHINELOG_H
#define MACHINELOG_H

#include "../blocklog.h"

enum { CPUS = 2 };

/* The instructions of a block that retired, and what came after them. */
struct machine_step {
	uint32_t first; /* index into "instructions" */
	uint16_t count;
	uint8_t cpu;
	uint8_t branch;
	uint64_t to, stack_pointer; /* after them */
	uint64_t handler;	    /* where an interrupt or a fault then led, or 0 */
	uint64_t cr3;
};

/* init.c asks for these by calling a function that begins with REQUEST_INSTRUCTION, a long nop. */
enum request { REQUEST_START /* anew */, REQUEST_STOP, REQUEST_SAVE /* name, data, size */ };
#define REQUEST_INSTRUCTION 0x0f, 0x1f, 0x80, 'P', 'S', 'I', 'M'

#endif
