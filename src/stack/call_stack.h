/* The call stack of one traced thread. Every change to it becomes timeline events. */
#pragma once

#include "recording/recording.h"
#include "timeline/timeline.h"

enum frame_flag {
	FRAME_IS_HIDDEN = 1 << 0, /* not shown: a stub, until it jumps to the real callee */
	FRAME_IS_INFERRED = 1 << 1,
	FRAME_LOADED_STACK = 1 << 2, /* it has loaded the stack pointer, so it may switch stacks */
	FRAME_IS_HANDLER = 1 << 3,   /* a signal handler; `return_address` is where the signal struck */
	FRAME_IS_RESTORER = 1 << 4,  /* the handler has returned, and sigreturn is yet to come */
	FRAME_ENTERED_KERNEL = 1 << 5,
	FRAME_HAS_INLINED = 1 << 6,
	FRAME_HAS_CAUGHT = 1 << 7, /* a longjmp() has landed in it since it last called setjmp() */
	FRAME_WAS_LOWEST = 1 << 8, /* between two gaps; see usual_depths.h */
};

struct frame {
	uint64_t return_address; /* 0 if unknown */
	function_id function;
	uint16_t flags;
	uint16_t set_jumps; /* a bit, by set_jump_bit(), for each place where setjmp() returned into it */
};

struct frames {
	struct frame *at; /* outermost first */
	size_t count, capacity;
	bool is_initial; /* the thread was on it when the trace began, so its outer frames may be unknown */
	bool is_unanchored; /* it began after a gap, and no return has yet tied it to an earlier stack */
};

static inline uint16_t set_jump_bit(uint64_t address)
{
	return (uint16_t)(1U << (address * 0x9e3779b97f4a7c15 >> 60));
}

/* Decoded text says only where a call instruction starts. Its return address is then taken to be the
 * earliest possible, and may be up to `slack` bytes further on. */
static inline bool returns_to(const struct frame *frame, uint64_t address, unsigned slack)
{
	return frame->return_address && address - frame->return_address <= slack;
}

/* Whether a thread that should go on at `expected` does so at `address`. A restarted system call resumes on
 * its own instruction. */
static inline bool is_resumption(uint64_t expected, uint64_t address, const struct recording *recording)
{
	unsigned back = arch_get(recording->machine.architecture)->syscall_size;
	return expected && address + back - expected <= back + recording->return_slack;
}

/* Whether `frame` is the slice that names a system call, and `callee` the kernel's own first frame in it. */
static inline bool is_system_call_slice(const struct frame *frame, const struct frame *callee)
{
	return frame->flags & callee->flags & FRAME_ENTERED_KERNEL &&
	       frame->return_address == callee->return_address;
}

/* An unanchored stack begins with [truncated], which stands for the callers that are not known. */
static inline const struct frame *outermost_known(const struct frames *frames)
{
	return frames->at + (frames->count > 1 && frames->at->function == FUNCTION_TRUNCATED);
}

void frames_copy(struct frames *to, const struct frames *from);

/* The frames below the first entry to the kernel: all, if there is none. */
size_t count_user_frames(const struct frames *);

/* The frames below the last entry to the kernel, if that interrupted the kernel itself; else 0. */
size_t count_frames_before_interrupt(const struct frames *);

/* Whether the stack has entered the kernel from user space, and expects to leave it for `address`: where it
 * was entered, or after sigreturn where the signal struck. */
bool expects_kernel_exit(const struct frames *, uint64_t address, const struct recording *);

/* An open slice of an inlined function, and how many frames there were when it was entered. */
struct inlined_slice {
	function_id function;
	size_t frame_count;
};

struct inlined_slices {
	struct inlined_slice *at; /* outermost first */
	size_t count, capacity;
};

/* How many slices the first `count` frames show as. */
size_t count_slices(const struct frames *, const struct inlined_slices *, size_t count);

struct call_stack {
	struct frames frames;
	struct inlined_slices inlined;
	struct timeline *timeline;
	size_t depth; /* of open slices */
	uint64_t now;
	uint64_t instructions, cycles; /* not yet in any event */
};

/* Slices that are no frames, such as [syscall]. */
void call_stack_enter(struct call_stack *, function_id, unsigned event_flags);
void call_stack_leave(struct call_stack *, function_id, unsigned event_flags);

/* Emits an EVENT_WORK for the instructions and cycles that no event has carried yet, if there are any. */
void call_stack_flush_work(struct call_stack *);

void call_stack_push(struct call_stack *, struct frame, unsigned event_flags);

/* Leaves frames until `count` remain. `is_guess` marks the outermost of them as inferred. */
void call_stack_unwind(struct call_stack *, size_t count, bool is_guess);

/* Shows these inlined functions on top of the innermost frame: outermost first, up to FUNCTION_NONE. */
void call_stack_show_inlined(struct call_stack *, const function_id *);

/* The innermost call goes on in another function, as after a tail call. */
void call_stack_jump(struct call_stack *, function_id, unsigned event_flags);

/* The innermost call ends, and another function takes over its frame. */
void call_stack_replace(struct call_stack *, function_id, unsigned event_flags);

/* Leaves all frames, and enters the first `count` of `other`. */
void call_stack_switch(struct call_stack *, const struct frames *other, size_t count, bool is_guess);

/* Goes back to the first `count` frames of an earlier state of this stack. Those that it still has stay open.
 */
void call_stack_restore(struct call_stack *, const struct frames *earlier, size_t count, bool is_guess);

/* As call_stack_switch() for a stack that is empty, with the inlined slices that those frames had. */
void call_stack_resume(struct call_stack *, const struct frames *, const struct inlined_slices *,
		       size_t count, bool is_guess);

static inline struct frame *call_stack_top(const struct call_stack *stack)
{
	return &vector_last(&stack->frames);
}
