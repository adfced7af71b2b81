/* A PEBS record is a row of blocks. Each starts with a BBP packet that gives its type, and holds numbered
 * items, which look like short TNTs and can be told from them only here. A BEP packet ends the row. */
#include "trace/pt/walk.h"

enum { REGISTER_BLOCK = 1, BASIC_BLOCK = 4, MEMORY_BLOCK = 5 };

static void take_item(struct pebs_record *record, unsigned block, unsigned number, uint64_t value)
{
	if (block == BASIC_BLOCK && number == 0)
		record->address = value;
	else if (block == BASIC_BLOCK && number == 1)
		record->counters = value;
	else if (block == BASIC_BLOCK && number == 2)
		record->tsc = value;
	else if (block == MEMORY_BLOCK && number == 0)
		record->data_address = value;
	else if (block == MEMORY_BLOCK && number == 2) /* newer CPUs put the instruction's latency below it */
		record->latency = value >> 32 ? value >> 32 & 0xffff : value;
	else if (block == REGISTER_BLOCK && number == 1)
		record->next_address = value;
}

void walk_take_pebs_block(struct walk *walk, struct packet begin)
{
	enum { TYPE_MASK = 0x1f };
	unsigned size = block_item_size(begin);
	while (peek_past_timing(walk).type == PACKET_TNT && is_block_item(*walk->at)) {
		take_item(&walk->pebs, begin.payload & TYPE_MASK, *walk->at >> 3,
			  load_little_endian(walk->at + 1, size - 1));
		walk->at += MIN(size, (size_t)(walk->end - walk->at));
	}
}

/* 0 if the record has no timestamp that suits the trace. */
static uint64_t time_of_record(const struct walk *walk)
{
	const struct trace_settings *settings = walk->timekeeper.settings;
	uint64_t time = tsc_to_nanoseconds(&settings->conversion, walk->pebs.tsc),
		 now = walk->timekeeper.interpolation.anchor.time;
	return walk->pebs.tsc && settings->has_time && !walk->has_guest_clock &&
			       time + SECOND - now < 2 * SECOND
		       ? time
		       : 0;
}

static void report(struct walk *walk, enum pebs_field field, uint64_t value)
{
	flow_add_transfer(&walk->flow, TRANSFER_PROBE, field, value);
}

static void report_sample(struct walk *walk, uint64_t address, uint32_t event)
{
	struct flow *flow = &walk->flow;
	const struct pebs_record *record = &walk->pebs;
	if (flow->chunk->place.stream->cpu >= 0)
		report(walk, PEBS_CPU, (uint64_t)flow->chunk->place.stream->cpu);
	if (time_of_record(walk))
		report(walk, PEBS_TIME, time_of_record(walk));
	if (record->data_address)
		report(walk, PEBS_DATA_ADDRESS, record->data_address);
	if (record->latency)
		report(walk, PEBS_LATENCY, record->latency);
	flow_add_transfer(flow, TRANSFER_PROBE, PEBS_ADDRESS, address)->function =
		block_cache_find(flow->cache, address)->function;
	report(walk, PEBS_EVENT, event);
}

/* One record serves all the counters that overflowed at once. */
static void report_samples(struct walk *walk, uint64_t address)
{
	const struct chunk_place *place = &walk->flow.chunk->place;
	int32_t buffer = place->stream->cpu >= 0 ? place->stream->cpu : place->stream->tid;
	uint64_t time =
		trace_look_up_time(&place->recording->trace, walk->timekeeper.interpolation.anchor.time);
	uint64_t counters = walk->pebs.counters;
	do {
		uint32_t counter = counters ? (uint32_t)__builtin_ctzll(counters) : UINT32_MAX;
		report_sample(walk, address,
			      pebs_event_of_counter(&place->recording->pebs, buffer, counter, time));
	} while (counters &= counters - 1);
}

/* Whether the last instruction that ran was a call, a return or the like. */
static bool has_just_transferred(const struct walk *walk)
{
	const struct flow *flow = &walk->flow;
	const struct interpolation *interpolation = &walk->timekeeper.interpolation;
	size_t count = flow_transfer_count(flow);
	if (flow->state != FLOW_FOLLOWING || count == flow->segment_start)
		return false;
	const struct transfer *last = &flow->next[-1];
	uint64_t instructions = count > interpolation->timed ? last->time : interpolation->given.instructions;
	return instructions == flow->instructions &&
	       (last->kind <= TRANSFER_JUMP || last->kind == TRANSFER_ENTER || last->kind == TRANSFER_EXIT);
}

/* The record follows the instruction that it is about. If that changed the stack, the sample still belongs
 * to the stack before. */
static void report_before_last_transfer(struct walk *walk, uint64_t address)
{
	struct flow *flow = &walk->flow;
	struct interpolation *interpolation = &walk->timekeeper.interpolation;
	struct transfer last = *--flow->next;
	bool is_timed = flow_transfer_count(flow) < interpolation->timed;
	interpolation->timed -= is_timed;
	report_samples(walk, address);
	struct transfer *moved = flow_add_transfer(flow, TRANSFER_NONE, 0, 0);
	last.time = moved->time;
	*moved = last;
}

void walk_end_pebs_record(struct walk *walk, struct packet end)
{
	struct flow *flow = &walk->flow;
	const struct pebs_record *record = &walk->pebs;
	uint64_t next = walk_reach_own_fup(walk, end.form);
	uint64_t address = record->address	  ? record->address
			   : record->next_address ? record->next_address
						  : next;
	if (flow->state == FLOW_FOLLOWING && !next && address)
		flow_run_ahead(flow, &address);
	if (flow->state == FLOW_FOLLOWING && !address)
		address = flow->block->address + flow->bias;
	if (flow->chunk->place.recording->pebs.events.count && time_of_record(walk))
		timekeeper_set_time(&walk->timekeeper, flow, time_of_record(walk), 0);

	if (!flow->cache->graph->options.reports_pebs) {
		walk_mark(walk, MARK_PEBS, 0, address);
	} else if (next && address != next && has_just_transferred(walk)) {
		report_before_last_transfer(walk, address);
	} else if (flow->chunk->place.recording->pebs.events.count) {
		walk_mark(walk, MARK_PEBS, 0, address); /* which finds the thread */
		report_samples(walk, address);
	}
	walk->pebs = (struct pebs_record){0};
}
