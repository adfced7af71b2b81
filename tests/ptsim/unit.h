/* The trace unit of a simulated CPU in user space: Intel PT for an x86-64 program, and ETM for an AArch64
 * one. */
#ifndef UNIT_H
#define UNIT_H

#include "etm.h"
#include "perfdata.h"
#include "run.h"

/* The one that has options is in use. */
struct unit {
	struct pt pt;
	struct etm etm;
};

uint64_t unit_now(const struct unit *); /* in core cycles */
void unit_advance(struct unit *, uint64_t cycles);
void unit_start(struct unit *, struct origin);
bool unit_should_drain(const struct unit *); /* now that it has stopped */
bytes unit_take(struct unit *);

void unit_enable(struct unit *, uint64_t address);
void unit_syscall(struct unit *, uint64_t return_address);
void unit_interrupt(struct unit *, uint64_t address); /* which has not run yet */
void unit_branch(struct unit *, const struct step *);
void unit_sync_if_due(struct unit *, const struct step *);
void unit_overflow(struct unit *, uint64_t lost_cycles, uint64_t resume_address);

#endif
