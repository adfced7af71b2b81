/* A control transfer that matters to a call stack. The trace decoder makes these and so does a reader of
 * decoded text; stack/ takes them without knowing which. */
#pragma once

#include "arch/arch.h"
#include "symbols/function.h"

struct thread;

/* `address` is where control went and `function` is the one there, unless said otherwise. */
enum transfer_kind {
	TRANSFER_CALL, /* `address` is where the callee will return to */
	TRANSFER_RETURN,
	TRANSFER_JUMP,	     /* to another function, or after a change of stack */
	TRANSFER_STACK_LOAD, /* the stack pointer is loaded, as when fibers switch; no address */
	TRANSFER_NONE,	     /* only instructions and time went by; no address */
	TRANSFER_ENTER,	     /* the kernel is entered, traced; `address` is where control should come back */
	TRANSFER_EXIT,	     /* and left again */
	TRANSFER_PAUSE,	     /* tracing stops; `address` is where it should resume, `detail` a pause_cause; no
				function, unless it is the kernel's code that is missing */
	TRANSFER_RESUME,     /* tracing goes on, after a pause or a gap */
	TRANSFER_SYNC,	     /* the position is stated again; news only at the start or after a gap */
	TRANSFER_GAP,	     /* the trace is lost until the next RESUME or SYNC; `detail` is a gap_cause */
	TRANSFER_HOLE,	     /* the same for so long that the stack means nothing afterwards */
	TRANSFER_PROBE,	     /* a sample needs the call stack here; `address` is its number, or see pebs.h */
	TRANSFER_INLINED,    /* `inlined` are the inlined functions that run from here on */
	TRANSFER_CODE, /* `code` ran up to now; the next other transfer counts its instructions; no function
			*/
	TRANSFER_PAYLOAD_BIT, /* of an emulated PTWRITE, in `address`; `detail` is set for the first of 64 */
	TRANSFER_MARK,	      /* `detail` is a mark_kind, and `address` its value */

	/* These have no address. Only the transfers between a BEGIN and an END are the guest's. */
	TRANSFER_VM_ENTRY, /* `detail` is set if it only says again that the thread is in its guest */
	TRANSFER_VM_EXIT,
	TRANSFER_GUEST_BEGIN, /* the guest's `thread` runs */
	TRANSFER_GUEST_END,   /* and stops; `detail` is a guest_ending */
	TRANSFER_GUEST_SKIP,  /* code runs that is not at hand; `detail` is a guest_code */
};

enum transfer_flag {
	TO_FUNCTION_START = 1 << 0,
	TO_STUB = 1 << 1,	      /* to a function that is not to be shown */
	TO_NO_BOUNDS = 1 << 2,	      /* see FUNCTION_HAS_NO_BOUNDS */
	TO_PROGRAM_ENTRY = 1 << 3,    /* the first instruction after an exec */
	TO_UNWIND_HELPER = 1 << 4,    /* see FUNCTION_SETS_JUMP and FUNCTION_LOOKS_UP_FRAME */
	BY_DIRECT_JUMP = 1 << 5,      /* so the stack is the same */
	BY_CALL_INSTRUCTION = 1 << 6, /* whatever the kind, for the counts */
	BY_RETURN_INSTRUCTION = 1 << 7,
};

enum pause_cause { PAUSE_SYSCALL, PAUSE_INTERRUPT, PAUSE_UNTRACED_CODE, PAUSE_GUEST, PAUSE_USER_SPACE };

/* The `detail` of a RESUME whose address says nothing about the stack. */
enum { RESUME_IN_SAME_FRAME = 1 };

enum guest_ending {
	GUEST_WAITS,   /* it will go on as its last transfer said */
	GUEST_EXITS,   /* likewise, unless the host steps past an instruction or raises an interrupt */
	GUEST_IS_LOST, /* its stack means nothing afterwards */
};

enum guest_code { GUEST_KERNEL_CODE = 1 << 0, GUEST_USER_CODE = 1 << 1 };

enum gap_cause { GAP_OVERFLOW, GAP_LOST, GAP_MISSING_CODE, GAP_MISMATCH, GAP_UNSUPPORTED_CODE, GAP_CAUSES };

enum mark_kind {
	MARK_PTWRITE,
	MARK_TRANSACTION_BEGIN,
	MARK_TRANSACTION_COMMIT,
	MARK_TRANSACTION_ABORT,
	MARK_FREQUENCY, /* in MHz */
	MARK_MWAIT,
	MARK_SLEEP,
	MARK_STOP,
	MARK_WAKE,
	MARK_EVENT, /* of Event Trace: its type, and above that its vector */
	MARK_EVENT_DATA,
	MARK_INTERRUPT_FLAG,
	MARK_GUEST_ENTRY,
	MARK_GUEST_EXIT,
	MARK_PEBS,
	MARK_KINDS,
};

struct transfer {
	uint64_t time;
	uint32_t instructions; /* since the transfer before, this one's own included */
	uint32_t cycles;       /* likewise; 0 if the trace does not count them */
	union {
		uint64_t address;
		const function_id
			*inlined;	 /* outermost first, up to FUNCTION_NONE; good for the whole pass */
		struct code_range *code; /* see recording/code.h */
		const struct thread *thread;
		const struct block *first_block; /* stands for `code` within the decoder */
	};
	function_id function;
	uint8_t kind, flags, detail;
};

/* Zero for code, and otherwise all ones. A CPU could not predict a branch on that. */
static inline uint64_t control_mask(const struct transfer *transfer)
{
	return -(uint64_t)(transfer->kind != TRANSFER_CODE);
}

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Takes the next transfers of a thread. False asks for no more. */
struct transfer_sink {
	bool (*take)(void *context, const struct thread *, const struct transfer *, size_t count);
	void *context;
};

/* As the summary and the timelines spell them. */
const char *gap_cause_name(enum gap_cause);
const char *mark_kind_name(enum mark_kind);
