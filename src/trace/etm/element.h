/* What the packets of ETMv4 and ETE say, under the names of Arm's ETM Architecture Specification. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

enum etm_kind {
	/* The P0 elements, which show that instructions ran. All others only describe them. */
	ETM_ATOMS,	    /* `count` branches, oldest in bit 0 of `value`; 1 is taken */
	ETM_EXCEPTION,	    /* `value` is where control should come back to */
	ETM_SOURCE_ADDRESS, /* the branch at `value` was taken, and none before it */
	ETM_Q,		    /* `instructions` ran by an unknown path, and control is at `value` */
	ETM_UNSEEN,	    /* `count` P0 elements that the decoder does not act on */
	ETM_LAST_P0 = ETM_UNSEEN,

	ETM_ADDRESS,	/* of the next instruction */
	ETM_CONTEXT,	/* `value` is the thread's id, if ETM_HAS_THREAD is set */
	ETM_TRACE_INFO, /* decoding can start here */
	ETM_TRACE_ON,	/* tracing was off, and is on again */
	ETM_TIMESTAMP,
	ETM_CYCLES,
	ETM_TRANSACTION_BEGIN,
	ETM_TRANSACTION_COMMIT,
	ETM_TRANSACTION_ABORT,

	/* After these, nothing is known until the next ETM_TRACE_INFO. */
	ETM_OVERFLOW,
	ETM_DISCARD,
	ETM_DAMAGE,
};

enum etm_flag {
	ETM_IS_64_BIT = 1 << 0,	   /* of a context */
	ETM_HAS_THREAD = 1 << 1,   /* likewise */
	ETM_IS_AT_TARGET = 1 << 2, /* of an exception: its address is also the target of the last branch */
};

struct etm_element {
	uint64_t value;
	uint64_t position; /* of its packet in the stream */
	uint32_t count;	   /* of P0 elements */
	uint32_t instructions;
	uint8_t kind, flags;
};

struct etm_elements {
	struct etm_element *at;
	size_t count, capacity;
};
