/* Timeline events, and the batches in which they travel to the outputs. Within a thread they are in
 * order of time and properly nested, and every slice that is entered is left. */
#pragma once

#include "base/arena.h"
#include "recording/thread.h"

enum event_kind {
	EVENT_ENTER,
	EVENT_LEAVE,
	EVENT_WORK,   /* only instructions and cycles */
	EVENT_SAMPLE, /* `value` is a weight of the open slices: a period, or bytes */
	EVENT_CODE,   /* on request: `code` ran since the last event; a later one counts its instructions */
	EVENT_ADDRESSES,  /* on request: `frames` has those of the sample whose slices are open */
	EVENT_SUSPEND,	  /* a fiber stops running: its slices are left next, but its calls go on */
	EVENT_RESUME,	  /* a fiber starts or wakes, on an empty stack; its slices are entered again next */
	EVENT_CALL_SITE,  /* on request: `value` is the return address of the call that is entered next */
	EVENT_CALL_BEGIN, /* on request: a selected call is entered next; `value` is its rank from 1, or 0 */
	EVENT_CALL_END,	  /* and it has returned */
	EVENT_STACK,	  /* a sample as such, for a format that holds samples; see stack_table.h */
	EVENT_MARK,	  /* an instant, named by `function` */
	EVENT_COUNTER,	  /* the thread's counter that `function` names has `value` from now on */
};

enum event_flag {
	EVENT_IS_TAIL_CALL = 1 << 0,
	EVENT_IS_WAIT = 1 << 0,	    /* of a sample: its weight was measured, and is time off the CPU */
	EVENT_IS_INFERRED = 1 << 1, /* it rests on a guess, or on later returns */
	EVENT_IS_NO_CALL = 1 << 2,  /* on entering: the function was running already, as when a fiber wakes */
	EVENT_IS_NO_RETURN =
		1 << 2, /* on leaving: the call goes on in the next slice, as after a tail call */
	EVENT_HAS_NO_STACK = 1 << 2, /* of a sample: the open slices did not cause its weight */
	EVENT_IS_OF_GUEST =
		1 << 2, /* of a SUSPEND or RESUME: the fiber is a guest's thread, inside the open slices */
	EVENT_HAS_ARGUMENTS = 1 << 3, /* `value` is the index of the first; one without a key ends them */
	EVENT_CAUSE_SHIFT = 4,	    /* on entering [gap], a gap_cause; on entering [off-cpu], a wait_state */
	EVENT_FOLLOWS_CUT = 1 << 7, /* the time since the thread's last event was not selected */
};

enum { DEEPEST_EVENT = UINT16_MAX };

static inline uint16_t event_depth(size_t depth)
{
	return (uint16_t)MIN(depth, DEEPEST_EVENT);
}

struct fiber_switch {
	uint32_t number : 31;	      /* of the fiber, from 1; that of a forgotten one is used again */
	uint32_t is_thread_stack : 1; /* a thread began on it */
	uint16_t suspension;	      /* counts them, so that a RESUME is paired with the right SUSPEND */

	/* SUSPEND: the fiber has this many of the innermost slices. RESUME: this many of those, the
	 * outermost, are entered again. The next one is the call that yielded, which returns now; any deeper
	 * ones never return. */
	uint16_t slice_count;
};

struct stack_sample {
	uint32_t stack;
	int32_t cpu; /* -1 if unknown */
};

/* Which time the weights wall, off-cpu and latency count. All zeros for any other weight. */
struct time_weight {
	bool has_on_cpu, has_off_cpu;
	bool is_shared; /* between the threads that ran at once */
};

static inline bool time_weight_is_set(struct time_weight weight)
{
	return weight.has_on_cpu || weight.has_off_cpu;
}

struct event {
	uint64_t time;
	union {
		struct {
			uint32_t instructions,
				cycles; /* since the thread's last event; ENTER, LEAVE and WORK have them */
		};
		uint64_t value;
		struct fiber_switch fiber;
		struct stack_sample sample;
		struct code_range *code; /* see recording/code.h, for both */
		const struct sampled_frame *frames;
	};
	function_id function;
	uint16_t depth; /* how many slices are open around it, up to DEEPEST_EVENT */
	uint8_t kind, flags;
};

/* An argument of a slice or a mark. Its strings last as long as the batch. */
struct argument {
	const char *key;
	enum { ARGUMENT_COUNT, ARGUMENT_ADDRESS, ARGUMENT_RATIO, ARGUMENT_TEXT } type;
	union {
		uint64_t number;
		double ratio;
		const char *text;
	};
};

/* Events of one thread in a row. */
struct span {
	const struct thread *thread;
	size_t first, count;
	uint64_t time_before; /* of the thread's last event, or 0; set only for a listing */
};

struct batch {
	VECTOR(struct event) events;
	VECTOR(struct span) spans;
	VECTOR(struct argument) arguments;
	struct arena texts;
	VECTOR(struct deferred_copy) deferred; /* the events that it still lacks; see shared_events.h */
};

/* Copies in the events that it lacks. */
void batch_complete(struct batch *);
void batch_clear(struct batch *);
void batch_free(struct batch *);

/* Copies arguments, up to one without a key, and their strings into the batch, and points the event at them.
 */
void batch_attach_arguments(struct batch *, struct event *, const struct argument *);

/* For an event that moves to another batch: takes its arguments along, if it has any. */
static inline void batch_adopt_arguments(struct batch *to, struct event *event, const struct batch *from)
{
	if (unlikely(event->flags & EVENT_HAS_ARGUMENTS))
		batch_attach_arguments(to, event, &from->arguments.at[event->value]);
}

/* Whether a timeline of that depth has it. Marks and counters are never too deep. */
static inline bool event_is_shown(const struct event *event, unsigned max_depth)
{
	return event->kind <= EVENT_LEAVE ? event->depth < max_depth : event->kind >= EVENT_MARK;
}

static inline unsigned event_cause(const struct event *event)
{
	return (event->flags & (EVENT_FOLLOWS_CUT - 1U)) >> EVENT_CAUSE_SHIFT;
}

/* The same event without its instructions, cycles or arguments. */
static inline struct event bare_event(struct event event, unsigned more_flags)
{
	event.value = 0;
	event.flags = (uint8_t)((event.flags & ~(unsigned)EVENT_HAS_ARGUMENTS) | more_flags);
	return event;
}
