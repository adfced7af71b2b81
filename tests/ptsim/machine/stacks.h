/* The true call stack of a thread in the whole machine, kept by stack pointer: its frames in user space, and
 * on top of them those in the kernel, whichever of the kernel's stacks they lie on. */
#ifndef STACKS_H
#define STACKS_H

#include "../buffer.h"
#include "machinelog.h"

#include <stdbool.h>

enum { KERNEL_STACK_SIZE = 16 << 10 };

struct machine_frame {
	const char *caller;
	uint32_t node; /* the stack up to and with the caller */
	enum { BY_CALL, BY_ENTRY, BY_SIGNAL } cause;
	uint64_t stack_pointer; /* which the caller will have again */
	uint64_t return_address;
};

typedef struct {
	struct machine_frame *at;
	size_t count, capacity;
	uint32_t root;
	bool has_unknown_callers, starts_afresh; /* the latter when it next returns to user space */
} machine_stack;

static inline bool is_kernel(uint64_t address)
{
	return address >> 63;
}

uint32_t stack_node(const machine_stack *, const char *function);

/* `from` is the function of the step's last instruction, which ends at `end`, and `to` the one that it leads
 * to. */
void stack_follow(machine_stack *, const struct machine_step *, uint64_t end, const char *from,
		  const char *to, bool is_to_start);

/* The old program is gone, and its frames with it. */
void stack_exec(machine_stack *);

/* The stack of a new process, or with `is_thread` of a new thread, whose parent is in the system call. */
machine_stack stack_for_child(const machine_stack *parent, bool is_thread);

#endif
