#include "stack/marks.h"

enum { MOST_ARGUMENTS = 4 };

struct arguments {
	struct argument at[MOST_ARGUMENTS + 1]; /* the last has no key */
	size_t count;
};

static struct event *add_instant(struct tracker *tracker, enum event_kind kind, function_id function)
{
	struct call_stack *stack = &tracker->stack;
	struct event *event = timeline_add(stack->timeline, (struct event){0});
	event->time = stack->now; /* gcc would build a whole event on the stack, and stall reading it back */
	event->function = function;
	event->depth = event_depth(stack->depth);
	event->kind = (uint8_t)kind;
	return event;
}

static struct argument count_argument(const char *key, uint64_t number)
{
	return (struct argument){key, ARGUMENT_COUNT, .number = number};
}

/* The hardware counts C-states from -1. */
static uint64_t c_state(uint64_t field)
{
	return (field + 1) & 15;
}

static const char *wake_reason(uint64_t bits)
{
	return bits & 1	  ? "interrupt"
	       : bits & 2 ? "timer"
	       : bits & 4 ? "store"
	       : bits & 8 ? "hardware"
			  : "unknown";
}

static const char *event_type_name(uint64_t type)
{
	static const char *const names[] = {NULL,	"INTR", "IRET",	   "SMI",    "RSM",
					    "SIPI",	"INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR",
					    "SHUTDOWN", NULL,	"UINTR",   "UIRET"};
	return type < COUNT_OF(names) && names[type] ? names[type] : "unknown";
}

static struct arguments arguments_of(enum mark_kind kind, uint64_t value)
{
	switch (kind) {
	case MARK_PTWRITE:
	case MARK_EVENT_DATA: return (struct arguments){{{"payload", ARGUMENT_ADDRESS, .number = value}}, 1};
	case MARK_INTERRUPT_FLAG: return (struct arguments){{count_argument("enabled", value)}, 1};
	case MARK_MWAIT:
		return (struct arguments){{{"hints", ARGUMENT_ADDRESS, .number = value & 0xff},
					   count_argument("extensions", value >> 32 & 3)},
					  2};
	case MARK_SLEEP:
		return (struct arguments){{count_argument("c_state", c_state(value >> 12)),
					   count_argument("sub_state", value >> 8 & 15),
					   count_argument("by_hardware", value >> 7 & 1)},
					  3};
	case MARK_WAKE:
		return (struct arguments){{count_argument("last_c_state", c_state(value >> 4)),
					   count_argument("deepest_c_state", c_state(value)),
					   {"reason", ARGUMENT_TEXT, .text = wake_reason(value >> 8)}},
					  3};
	case MARK_EVENT:
		return (struct arguments){{{"type", ARGUMENT_TEXT, .text = event_type_name(value & 0xff)},
					   count_argument("vector", value >> 8)},
					  2};
	default: return (struct arguments){0};
	}
}

static function_id label(struct tracker *tracker, const char *name)
{
	return function_named(tracker->tracking->functions, NULL, name, strlen(name));
}

static void add_mark(struct tracker *tracker, const struct transfer *transfer, enum mark_kind kind,
		     uint64_t value)
{
	struct tracking *tracking = tracker->tracking;
	struct arguments arguments = arguments_of(kind, value);
	if (!tracker->stack.frames.count && transfer->function) /* there is no slice to say where */
		arguments.at[arguments.count++] =
			(struct argument){"function", ARGUMENT_TEXT,
					  .text = function_name(tracking->functions, transfer->function)};
	tracking->stats->marks[kind] += tracker_counts(tracker, transfer);
	if (kind == MARK_PEBS && tracker->thread->recording->pebs.events.count) /* its samples are drawn */
		return;
	struct event *event = add_instant(tracker, EVENT_MARK, label(tracker, mark_kind_name(kind)));
	if (arguments.count)
		batch_attach_arguments(&tracking->timeline->batch, event, arguments.at);
}

static void take_frequency(struct tracker *tracker, const struct transfer *transfer)
{
	if (transfer->address == tracker->frequency)
		return;
	tracker->frequency = transfer->address;
	tracker->tracking->stats->marks[MARK_FREQUENCY] += tracker_counts(tracker, transfer);
	add_instant(tracker, EVENT_COUNTER, label(tracker, "CPU MHz"))->value = transfer->address;
}

/* An abort undoes the calls and returns since the transaction began. It may have returned from the function
 * that began it, as an elided lock does, so frames can come back too. */
static void roll_back(struct tracker *tracker)
{
	struct call_stack *stack = &tracker->stack;
	const struct frames *before = &tracker->at_transaction;
	size_t kept = 0;
	while (kept < MIN(before->count, stack->frames.count) &&
	       before->at[kept].function == stack->frames.at[kept].function &&
	       before->at[kept].return_address == stack->frames.at[kept].return_address)
		kept++;
	call_stack_unwind(stack, kept, false);
	for (; kept < before->count; kept++)
		call_stack_push(stack, before->at[kept], EVENT_IS_NO_CALL);
}

void marks_take_mark(struct tracker *tracker, const struct transfer *transfer)
{
	enum mark_kind kind = transfer->detail;
	tracker_advance(tracker, transfer);
	if (kind == MARK_FREQUENCY) {
		take_frequency(tracker, transfer);
		return;
	}
	add_mark(tracker, transfer, kind, transfer->address);
	if (kind == MARK_TRANSACTION_ABORT && tracker->at_transaction.count &&
	    tracker->state == TRACKER_RUNNING)
		roll_back(tracker);
	if (kind == MARK_TRANSACTION_BEGIN)
		frames_copy(&tracker->at_transaction, &tracker->stack.frames);
	else if (kind == MARK_TRANSACTION_ABORT || kind == MARK_TRANSACTION_COMMIT)
		tracker->at_transaction.count = 0;
}

void marks_take_payload_bit(struct tracker *tracker, const struct transfer *transfer)
{
	tracker_advance(tracker, transfer);
	if (transfer->detail)
		tracker->payload_bits_left = 64;
	tracker->payload = tracker->payload << 1 | transfer->address;
	if (tracker->payload_bits_left && !--tracker->payload_bits_left)
		add_mark(tracker, transfer, MARK_PTWRITE, tracker->payload);
}

void marks_take_code(struct tracker *tracker, const struct transfer *transfer)
{
	tracker_advance(tracker, transfer);
	add_instant(tracker, EVENT_CODE, transfer->function)->code = transfer->code;
}
