/* Samples, as any reader delivers them. They are not kept: a source reads them again for each pass. */
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/error.h"
#include "recording/transfer.h"

enum sched_event {
	SCHED_EVENT_NONE,
	SCHED_EVENT_WAKE,
	SCHED_EVENT_SWITCH, /* from here on, a sample has the stack of a wait */
	SCHED_EVENT_CONTEXT_SWITCH,
	SCHED_EVENT_OFF_CPU, /* of perf record --off-cpu: its period is the wait's length */
};

/* What was counted or hit. Events of one name are one, across recordings. */
struct sampled_event {
	const char *name;
	uint64_t sample_count; /* each value in a group read counts as one */
	bool counts_time;      /* its periods are nanoseconds */
	bool is_tracepoint;    /* or a probe: each sample is a thing that happened */
	enum sched_event sched_event;
	bool has_latencies; /* see `latency` in struct sample */
};

/* A frame of text, where perf has done the naming. Its strings are interned in the recording set. */
struct named_frame {
	uint64_t address;
	const char *symbol;	 /* without its offset; NULL if unknown */
	struct program *program; /* NULL if unknown */
	bool is_inlined;
};

/* A frame of the call stack that a trace had. */
struct traced_frame {
	uint64_t address; /* in the instruction that runs or calls; 0 if unknown */
	function_id function;
};

/* The id of the event in a perf.data file that perfreel wrote. */
#define OWN_PERF_DATA_ID "perfreel"

/* An entry of a branch stack. */
struct branch {
	uint64_t from, to;
	bool is_mispredicted;
};

struct sample_field {
	const char *name;
	const char *text; /* or NULL, for a number */
	uint64_t number;  /* a negative one is given as text */
};

/* The addresses of a call chain from this one up are perf's markers (PERF_CONTEXT_USER and the like). */
#define FIRST_CONTEXT_MARKER ((uint64_t)-4095)

/* What it points to lasts until the sink returns. */
struct sample {
	uint64_t time;
	const struct thread *thread;
	int32_t cpu;	/* -1 if unknown */
	uint32_t event; /* in the recording set's sampled_events */
	uint64_t period;
	bool is_group_member;  /* a further event of a group read: a period, but no record of its own */
	bool is_total;	       /* of many waits, at unknown times; `time` is the end of its file */
	bool counts_as_record; /* though it is a group member, as for the further events of an SPE record */
	uint32_t latency;      /* the cycles that the sampled instruction took; 0 if unknown */
	bool is_untimed;       /* then `time` is 0, or a stand-in that only orders its thread's records */
	bool is_in_kernel, is_in_guest;
	uint64_t address;

	const uint64_t *chain; /* innermost first, with markers */
	size_t chain_count;
	bool chain_has_calls; /* its callers are addresses in the call instructions, and not after them */
	size_t chain_limit;   /* the most that the kernel would record; 0 if unknown */
	const struct named_frame *frames; /* innermost first, in place of all other stacks */
	size_t frame_count;
	const struct traced_frame *traced_frames; /* likewise */
	size_t traced_count;

	const struct branch *branches; /* newest first */
	size_t branch_count;
	bool branches_are_calls; /* an LBR call stack */
	bool branch_is_own; /* there is no history: the only branch, if any, is the sampled instruction */
	bool branches_are_filtered; /* only some kinds were recorded: the code between two did not run
				       straight */
	uint64_t branch_index;	    /* the hardware's, of the newest; UINT64_MAX if unknown */
	unsigned branch_capacity;   /* of the hardware; 0 if unknown */

	enum architecture architecture; /* of the user registers, and ARCH_UNKNOWN if there are none */
	uint64_t register_mask;		/* in perf's numbering */
	const uint64_t *registers;	/* one for each bit of the mask */
	struct cursor user_stack;	/* from the stack pointer up */
	bool user_stack_is_full;	/* it took all the room it had, so it may be cut */

	const struct sample_field *fields; /* of a tracepoint */
	size_t field_count;
};

struct sample_sink {
	/* Samples come as they were recorded, which is only roughly by time. False asks for no more. */
	bool (*take)(void *context, const struct sample *);
	/* No sample to come is earlier than `time`. */
	void (*settle)(void *context, uint64_t time);
	void *context;
};

struct progress;

/* How to read a recording's samples or transfers again. Either function may be NULL. */
struct source {
	bool (*read_samples)(void *reader, struct sample_sink, const struct progress *, struct error *);
	bool (*read_transfers)(void *reader, struct transfer_sink, const struct progress *, struct error *);
	void (*free)(void *reader);
	void *reader;
};
