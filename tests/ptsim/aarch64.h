/* Tells how a block of AArch64 code ends, and what it does to the stack. */
#ifndef AARCH64_H
#define AARCH64_H

#include "blocklog.h"

#include <stdbool.h>
#include <sys/syscall.h>

static inline uint64_t aarch64_target(const struct block *block, uint32_t word, unsigned low, unsigned width)
{
	return block->last + 4 * (int64_t)((int32_t)(word << (32 - low - width)) >> (32 - width));
}

/* Sets `branch` and `target` from the last instruction. `last` must be set. */
static inline void aarch64_classify(struct block *block, uint32_t word)
{
	static const uint8_t register_branches[8] = {BR_IJUMP, BR_ICALL, BR_RET};
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		block->branch = word >> 31 ? BR_CALL : BR_JUMP;
		block->target = aarch64_target(block, word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
		block->branch = BR_COND;
		block->target = aarch64_target(block, word, 5, word >> 25 & 1 ? 14 : 19);
	} else if ((word & 0xfe000000) == 0xd6000000) {
		block->branch = register_branches[word >> 21 & 7];
	} else if ((word & 0xffe0001f) == 0xd4000001) {
		block->branch = BR_SYSCALL;
	} else if ((word & 0xfffff0ff) == 0xd50330df) {
		block->branch = BR_BARRIER;
	}
}

/* mov sp, Xn; but not from the frame pointer, which is how a function ends. */
static inline bool aarch64_sets_stack_pointer(uint32_t word)
{
	return (word & 0xfffffc1f) == 0x9100001f && (word >> 5 & 31) < 29;
}

/* The host's number for a system call that the simulator acts on, and that of getpid for any other. */
static inline int64_t aarch64_host_syscall(int64_t number)
{
	switch (number) {
	case 73: return SYS_poll;
	case 98: return SYS_futex;
	case 115: return SYS_clock_nanosleep;
	case 124: return SYS_sched_yield;
	case 139: return SYS_rt_sigreturn;
	case 220: return SYS_clone;
	case 222: return SYS_mmap;
	default: return SYS_getpid;
	}
}

#endif
