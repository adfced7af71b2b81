/* The ETMv4 or ETE unit of one simulated CPU, set up as Linux does it for user space (Arm's "Embedded Trace
 * Macrocell Architecture Specification"). */
#ifndef ETM_H
#define ETM_H

#include "buffer.h"

#include <stdbool.h>

enum { ETM_RETURN_STACK = 8, ETM_ADDRESS_HISTORY = 3 };

struct etm_options {
	bool trbe; /* an ETE that writes raw trace, in place of an ETMv4 whose sink writes frames */
	bool return_stack;
	bool per_thread; /* so there are neither context ids nor timestamps */
};

struct etm {
	const struct etm_options *options;
	bytes out;
	uint64_t now;	     /* core cycles */
	uint64_t next_stamp; /* when the next timestamp is due */
	uint64_t last_stamp;
	size_t sync_due; /* size of `out` at which a sync point is due */
	unsigned cpu;
	uint32_t tid;
	uint32_t atoms; /* that are pending, the oldest in bit 0 */
	unsigned atom_count;
	uint64_t addresses[ETM_ADDRESS_HISTORY]; /* the last that were sent, newest first */
	uint64_t returns[ETM_RETURN_STACK];
	unsigned return_top, return_depth;
};

enum etm_exception { ETM_SYSCALL = 2, ETM_INTERRUPT = 14 };

static inline unsigned etm_trace_id(unsigned cpu)
{
	return 0x10 + 2 * cpu;
}

enum { ETM_MAX_CPUS = 48 }; /* which have such an id */

void etm_start(struct etm *, uint64_t now, unsigned cpu, uint32_t tid);
bytes etm_take(struct etm *); /* what the sink got since the start; tracing must be stopped */
void etm_enable(struct etm *, uint64_t address);
void etm_exception(struct etm *, enum etm_exception, uint64_t return_address);
void etm_atom(struct etm *, bool taken);
void etm_indirect(struct etm *, uint64_t target);
void etm_call(struct etm *, uint64_t return_address);
void etm_return(struct etm *, uint64_t target);
void etm_sync_if_due(struct etm *, uint64_t address); /* also sends a timestamp that is due */
void etm_overflow(struct etm *, uint64_t lost_cycles, uint64_t resume_address);

#endif
