#include "input/perf/sample.h"

#include "base/text.h"

static inline size_t count_bits(uint64_t bits)
{
	size_t count = 0;
	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static inline uint64_t take_if(struct cursor *body, uint64_t is_present)
{
	return is_present ? cursor_u64(body) : 0;
}

static inline void skip_fields(struct cursor *body, uint64_t fields)
{
	cursor_bytes(body, sizeof(uint64_t) * count_bits(fields));
}

static const uint64_t counter_times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

static struct cursor take_counters(struct cursor *body, uint64_t format)
{
	uint64_t count = 1, fields = format & (PERF_FORMAT_ID | FORMAT_HAS_LOST);
	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(body);
		skip_fields(body, format & counter_times);
	} else {
		fields |= format & counter_times;
	}
	return cursor_take(body, count, sizeof(uint64_t) * (1 + count_bits(fields)));
}

bool perf_sample_next_counter(struct perf_sample *sample, const struct perf_events *events,
			      struct perf_counter *counter)
{
	uint64_t format = sample->event->read_format;
	if (!cursor_left(&sample->counters) || !(format & PERF_FORMAT_ID))
		return false;
	counter->value = cursor_u64(&sample->counters);
	if (!(format & PERF_FORMAT_GROUP))
		skip_fields(&sample->counters, format & counter_times);
	counter->id = cursor_u64(&sample->counters);
	counter->event = perf_events_by_id(events, counter->id);
	skip_fields(&sample->counters, format & FORMAT_HAS_LOST);
	return true;
}

/* For samples without a period. With -F, the kernel gives a clock a fixed period; that of any other event
 * varies, so each sample counts as 1. */
static uint64_t default_period(const struct perf_event *event)
{
	if (!perf_event_has(event, ATTR_FREQ))
		return event->period;
	return perf_event_is_clock(event) && event->period ? SECOND / event->period : 1;
}

static void parse_start(struct perf_sample *sample, struct cursor *body)
{
	const struct perf_event *event = sample->event;
	uint64_t fields = event->sample_type;
	sample->id = take_if(body, fields & PERF_SAMPLE_IDENTIFIER);
	sample->address = take_if(body, fields & PERF_SAMPLE_IP);
	sample->origin = (struct origin){.pid = NO_ID, .tid = NO_ID, .cpu = NO_CPU};
	if (fields & PERF_SAMPLE_TID) {
		sample->origin.pid = (int32_t)cursor_u32(body);
		sample->origin.tid = (int32_t)cursor_u32(body);
	}
	uint64_t time = take_if(body, fields & PERF_SAMPLE_TIME);
	sample->origin.time = time == UINT64_MAX ? 0 : time;
	take_if(body, fields & PERF_SAMPLE_ADDR);
	if (fields & PERF_SAMPLE_ID)
		sample->id = cursor_u64(body);
	take_if(body, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(body);
		sample->origin.cpu = cpu < CPU_LIMIT ? (int32_t)cpu : NO_CPU;
		cursor_u32(body);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(body);
	else
		sample->period = default_period(event);
}

static void parse_branches(struct perf_sample *sample, struct cursor *body)
{
	uint64_t count = cursor_u64(body);
	if (sample->event->branch_sample_type & BRANCHES_HAVE_INDEX)
		sample->branch_index = cursor_u64(body);
	sample->branches = cursor_take(body, count, BRANCH_ENTRY_SIZE);
	if (sample->event->branch_sample_type & BRANCHES_HAVE_COUNTERS)
		cursor_take(body, count, sizeof(uint64_t));
}

static void parse_stack(struct perf_sample *sample, struct cursor *body)
{
	uint64_t room = cursor_u64(body);
	struct cursor stack = cursor_take(body, room, 1);
	uint64_t used = take_if(body, room);
	sample->stack = cursor_take(&stack, MIN(used, room), 1);
	sample->stack_is_full = room && used >= room;
}

static void parse_trace(struct perf_sample *sample, struct cursor *body)
{
	uint64_t fields = sample->event->sample_type;
	take_if(body, fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	skip_fields(body, fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (take_if(body, fields & PERF_SAMPLE_REGS_INTR))
		skip_fields(body, sample->event->interrupt_registers);
	skip_fields(body, fields & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
				    PERF_SAMPLE_CODE_PAGE_SIZE));
	sample->trace = cursor_take(body, cursor_u64(body), 1);
}

/* Assigning the whole struct would pass it through memory, and stall the CPU's store forwarding. */
static inline void make_empty(struct cursor *part, const struct cursor *body)
{
	part->at = part->end = body->at;
	part->swapped = body->swapped;
	part->overrun = false;
}

bool perf_sample_parse(struct perf_sample *sample, const struct perf_record *record)
{
	struct cursor body = record->body;
	sample->event = perf_events_of_sample(&record->header->events, body);
	if (!sample->event)
		return false;
	make_empty(&sample->counters, &body);
	make_empty(&sample->chain, &body);
	make_empty(&sample->raw, &body);
	make_empty(&sample->branches, &body);
	make_empty(&sample->registers, &body);
	make_empty(&sample->stack, &body);
	make_empty(&sample->trace, &body);
	sample->branch_index = UINT64_MAX;
	sample->stack_is_full = false;

	uint64_t fields = sample->event->sample_type;
	parse_start(sample, &body);
	if (fields & PERF_SAMPLE_READ)
		sample->counters = take_counters(&body, sample->event->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = cursor_take(&body, cursor_u64(&body), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = cursor_take(&body, cursor_u32(&body), 1);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		parse_branches(sample, &body);
	sample->register_abi = take_if(&body, fields & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi)
		sample->registers =
			cursor_take(&body, count_bits(sample->event->user_registers), sizeof(uint64_t));
	if (fields & PERF_SAMPLE_STACK_USER)
		parse_stack(sample, &body);
	if (fields & PERF_SAMPLE_AUX)
		parse_trace(sample, &body);
	return !body.overrun;
}
