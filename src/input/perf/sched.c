#include "input/perf/sched.h"

#include "input/perf/tracepoints.h"

void perf_sched_classify(struct perf_header *header, struct recording_set *set)
{
	struct perf_events *events = &header->events;
	perf_tracepoints_describe(header, set);
	vector_each (event, &events->list) {
		bool is_switch =
			event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
		event->sched_event = is_switch ? SCHED_EVENT_CONTEXT_SWITCH : sched_event_named(event->name);
		events->sample_switches |= event->sched_event == SCHED_EVENT_SWITCH || is_switch;
	}
	events->classified_count = events->list.count;
}

bool perf_sched_unpack_off_cpu(struct perf_sample *sample)
{
	struct cursor raw = sample->raw;
	if (!(sample->event->sample_type & PERF_SAMPLE_RAW))
		return true;
	sample->origin.pid = (int32_t)cursor_u32(&raw);
	sample->origin.tid = (int32_t)cursor_u32(&raw);
	sample->period = cursor_u64(&raw);
	struct cursor chain = sample->chain = cursor_take(&raw, cursor_u64(&raw), sizeof(uint64_t));
	cursor_u64(&chain); /* the marker of user space */
	sample->address = cursor_u64(&chain);
	/* These are of the thread that happened to be running. */
	sample->register_abi = 0;
	sample->stack.end = sample->stack.at;
	sample->branches.end = sample->branches.at;
	return !raw.overrun;
}

/* A field of a tracepoint. Not every file describes them, so the caller says where Linux usually has it. */
static uint64_t read_field(const struct perf_sample *sample, struct perf_field usual, bool *is_missing)
{
	vector_each (field, &sample->event->fields)
		if (strcmp(field->name, usual.name) == 0)
			usual = *field;
	struct cursor raw = sample->raw;
	cursor_bytes(&raw, usual.offset);
	uint64_t value = usual.size == sizeof(uint64_t) ? cursor_u64(&raw) : cursor_u32(&raw);
	*is_missing |= raw.overrun;
	return value;
}

/* The bits that mean "preempted" have moved between versions of Linux, but these have not. */
static enum wait_state state_of(uint64_t bits)
{
	enum { SLEEPING = 1, UNINTERRUPTIBLE = 2, STOPPED = 4 | 8, DEAD = 16 | 32, PARKED = 64, IDLE = 128 };
	return bits & UNINTERRUPTIBLE		   ? WAIT_UNINTERRUPTIBLE
	       : bits & STOPPED			   ? WAIT_STOPPED
	       : bits & DEAD			   ? WAIT_DEAD
	       : bits & (SLEEPING | PARKED | IDLE) ? WAIT_SLEEPING
						   : WAIT_PREEMPTED;
}

static void read_switch(const struct perf_sample *sample, struct sched_sample *sched)
{
	bool is_missing = false;
	int32_t tid = (int32_t)read_field(sample, (struct perf_field){"prev_pid", 24, 4}, &is_missing);
	uint64_t state = read_field(sample, (struct perf_field){"prev_state", 32, 8}, &is_missing);
	sched->other_tid = (int32_t)read_field(sample, (struct perf_field){"next_pid", 56, 4}, &is_missing);
	if (is_missing) {
		sched->event = SCHED_EVENT_CONTEXT_SWITCH;
		return;
	}
	sched->state = state_of(state);
	if (sched->origin.tid == NO_ID) /* its last switch */
		sched->origin = (struct origin){sched->origin.time, NO_ID, tid, sched->origin.cpu};
}

static void read_wake(const struct perf_sample *sample, struct sched_sample *sched)
{
	enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };
	bool is_missing = false;
	struct cursor raw = sample->raw;
	cursor_u16(&raw); /* the tracepoint's id */
	sched->is_in_interrupt = cursor_u8(&raw) & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT);
	sched->other_tid = (int32_t)read_field(sample, (struct perf_field){"pid", 24, 4}, &is_missing);
	if (is_missing)
		sched->event = SCHED_EVENT_NONE;
}

void perf_sched_add_sample(struct builder *builder, const struct perf_sample *sample)
{
	struct sched_sample sched = {sample->event->sched_event, sample->origin, sample->period,
				     perf_event_is_clock(sample->event)};
	if (sched.event == SCHED_EVENT_SWITCH)
		read_switch(sample, &sched);
	else if (sched.event == SCHED_EVENT_WAKE)
		read_wake(sample, &sched);
	sched_sample_add(builder, &sched);
}
