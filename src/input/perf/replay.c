#include "input/perf/replay.h"

#include "base/progress.h"
#include "input/perf/run.h"
#include "input/perf/sample.h"
#include "input/perf/sched.h"
#include "input/perf/tracepoints.h"
#include "input/untimed_clock.h"

struct lane_reader {
	const struct watermark *watermark;
	struct perf_records records;
	struct untimed_clock untimed_clock;
	uint64_t done;
};

struct perf_replay {
	const struct perf_run *run;
	struct sample_sink sink;
	struct map totals; /* by counter and thread: the last value, plus one */

	/* The parts of the sample in hand, aligned and in this machine's byte order. */
	struct words {
		uint64_t *at;
		size_t count, capacity;
	} chain, registers;
	VECTOR(struct branch) branches;
	struct sample_fields fields;
};

static void append_words(struct words *words, struct cursor from)
{
	size_t first = words->count;
	vector_append(words, from.at, cursor_left(&from) / sizeof(uint64_t));
	for (size_t i = first; from.swapped && i < words->count; i++)
		words->at[i] = __builtin_bswap64(words->at[i]);
}

/* Returns how many frames the chain can have at most. A deferred user stack has a limit of its own. */
static size_t copy_chain(struct perf_replay *replay, struct cursor from, size_t limit)
{
	enum { MOST_DEFERRED_FRAMES = 510 }; /* what fits in the kernel's page for them */
	struct words *chain = &replay->chain;
	chain->count = 0;
	append_words(chain, from);
	if (chain->count >= 2 && chain->at[chain->count - 2] == CONTEXT_USER_DEFERRED) {
		uint64_t cookie = chain->at[--chain->count];
		vector_last(chain) = PERF_CONTEXT_USER;
		limit = MOST_DEFERRED_FRAMES;
		vector_each (address, chain)
			limit += *address < FIRST_CONTEXT_MARKER;
		append_words(chain, perf_deferred_find(&replay->run->deferred, cookie));
	}
	return limit;
}

static void copy_branches(struct perf_replay *replay, struct cursor from)
{
	/* The first bit field lies at the other end of its byte on a big-endian machine. */
	uint8_t mispredicted = cursor_is_big_endian(&from) ? 0x80 : 1;
	replay->branches.count = 0;
	while (cursor_left(&from)) {
		struct branch branch = {.from = cursor_u64(&from)};
		branch.to = cursor_u64(&from);
		branch.is_mispredicted = cursor_u8(&from) & mispredicted;
		cursor_bytes(&from, 7);
		if (branch.from || branch.to) /* some CPUs deliver their unused entries too */
			vector_push(&replay->branches, branch);
	}
}

static enum architecture register_architecture(enum architecture machine, const struct perf_sample *parsed)
{
	if (!parsed->register_abi)
		return ARCH_UNKNOWN;
	if (machine == ARCH_UNKNOWN) /* as in an unfinished file */
		machine = arch_of_perf_registers(parsed->event->user_registers);
	enum architecture compat = arch_get(machine)->compat;
	return parsed->register_abi == PERF_SAMPLE_REGS_ABI_32 && compat ? compat : machine;
}

static struct sample make_sample(struct perf_replay *replay, const struct perf_record *record,
				 const struct perf_sample *parsed)
{
	static const uint64_t some_kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
					   PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
					   PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL |
					   PERF_SAMPLE_BRANCH_ABORT_TX;
	const struct recording *recording = replay->run->recording;
	const struct perf_event *event = parsed->event;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	size_t chain_limit = copy_chain(replay, parsed->chain, event->chain_limit);
	perf_tracepoint_read(event, parsed->raw, &replay->fields);
	replay->registers.count = 0;
	append_words(&replay->registers, parsed->registers);
	copy_branches(replay, parsed->branches);
	return (struct sample){
		.time = parsed->origin.time,
		.is_untimed = !(event->sample_type & PERF_SAMPLE_TIME),
		.thread = recording_thread(recording, parsed->origin.tid, parsed->origin.cpu,
					   parsed->origin.time),
		.is_total = event->sched_event == SCHED_EVENT_OFF_CPU &&
			    parsed->origin.time == replay->run->totals_time,
		.cpu = parsed->origin.cpu,
		.event = event->index_in_set,
		.period = parsed->period,
		.is_in_kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL,
		.is_in_guest = is_guest_mode(mode),
		.address = parsed->address,
		.chain = replay->chain.at,
		.chain_count = replay->chain.count,
		.chain_has_calls = record->header->simpleperf,
		.chain_limit = chain_limit,
		.branches = replay->branches.at,
		.branch_count = replay->branches.count,
		.branches_are_calls = event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK,
		.branches_are_filtered = event->branch_sample_type & some_kinds &&
					 !(event->branch_sample_type & PERF_SAMPLE_BRANCH_ANY),
		.branch_index = parsed->branch_index,
		.branch_capacity = record->header->branch_capacity,
		.architecture = register_architecture(recording->machine.architecture, parsed),
		.register_mask = parsed->register_abi ? event->user_registers : 0,
		.registers = replay->registers.at,
		.user_stack = parsed->stack,
		.user_stack_is_full = parsed->stack_is_full,
		.fields = replay->fields.at,
		.field_count = replay->fields.count,
	};
}

/* How much a counter grew since its last sample. An inherited one counts for each thread apart. */
static uint64_t take_growth(struct perf_replay *replay, const struct perf_sample *parsed,
			    const struct perf_counter *counter)
{
	uint32_t thread = perf_event_has(parsed->event, ATTR_INHERIT) ? (uint32_t)parsed->origin.tid : 0;
	struct map_entry *total = map_put(&replay->totals, counter->id, thread);
	uint64_t before = total->value ? total->value - 1 : 0;
	total->value = MIN(counter->value, UINT64_MAX - 1) + 1;
	return counter->value >= before ? counter->value - before : counter->value;
}

static bool deliver(struct perf_replay *replay, const struct perf_record *record, struct perf_sample *parsed)
{
	struct sample sample = make_sample(replay, record, parsed);
	struct perf_counter counter;
	const struct perf_events *events = &record->header->events;
	bool is_wanted =
		perf_run_wants(replay->run, record->header) && sample.thread && parsed->event->sample_count;
	struct cursor counters = parsed->counters;
	while (perf_sample_next_counter(parsed, events, &counter))
		if (counter.event == parsed->event)
			sample.period = take_growth(replay, parsed, &counter);
	if (is_wanted && !replay->sink.take(replay->sink.context, &sample))
		return false;

	sample.is_group_member = true;
	parsed->counters = counters;
	while (perf_sample_next_counter(parsed, events, &counter)) {
		if (!counter.event || counter.event == parsed->event)
			continue;
		sample.event = counter.event->index_in_set;
		sample.period = take_growth(replay, parsed, &counter);
		if (is_wanted && sample.period && counter.event->sample_count &&
		    !replay->sink.take(replay->sink.context, &sample))
			return false;
	}
	return true;
}

static bool place_off_cpu(const struct perf_replay *replay, struct perf_record *record,
			  struct perf_sample *parsed)
{
	bool is_whole = perf_sched_unpack_off_cpu(parsed);
	parsed->origin.time =
		perf_sched_is_total(parsed)
			? replay->run->totals_time
			: sched_sample_time(SCHED_EVENT_OFF_CPU, parsed->origin.time, parsed->period);
	parsed->origin.cpu = NO_CPU;
	record->misc = PERF_RECORD_MISC_USER; /* its stack has no kernel part */
	return is_whole;
}

static bool read_block(struct perf_replay *replay, struct lane_reader *lane, struct error *error)
{
	struct perf_record record;
	struct perf_sample parsed;
	uint64_t end = MIN(lane->done + WATERMARK_BLOCK, lane->watermark->count);
	while (lane->done < end) {
		if (!perf_records_next(&lane->records, &record, error))
			return fail(error, "%s: changed while it was read; convert it once it is complete",
				    lane->records.part->file->name);
		if (record.type != PERF_RECORD_SAMPLE || !perf_sample_parse(&parsed, &record))
			continue;
		if (unlikely(parsed.event->sched_event == SCHED_EVENT_OFF_CPU) &&
		    !place_off_cpu(replay, &record, &parsed))
			continue;
		lane->done++;
		if (unlikely(replay->run->is_untimed) && !parsed.origin.time)
			parsed.origin.time =
				untimed_clock_tick(&lane->untimed_clock, parsed.origin.tid, parsed.period);
		if (!deliver(replay, &record, &parsed))
			return false;
	}
	return true;
}

/* NULL once all are done. */
static struct lane_reader *earliest_lane(struct lane_reader *lanes, size_t count)
{
	struct lane_reader *earliest = NULL;
	for (struct lane_reader *lane = lanes; lane < lanes + count; lane++)
		if (lane->done < lane->watermark->count &&
		    (!earliest || watermark_after(lane->watermark, lane->done) <
					  watermark_after(earliest->watermark, earliest->done)))
			earliest = lane;
	return earliest;
}

bool perf_replay(void *reader, struct sample_sink sink, const struct progress *progress, struct error *error)
{
	const struct perf_run *run = reader;
	struct perf_replay replay = {.run = run, .sink = sink};
	size_t count = run->lanes.count;
	AUTO_FREE struct lane_reader *lanes = allocate_zeroed(count, sizeof *lanes);
	struct spe_reader spe = {&run->spe};
	uint64_t done = 0, total = run->spe.watermark.count;
	for (size_t i = 0; i < count; i++) {
		const struct perf_lane *lane = &run->lanes.at[i];
		lanes[i].watermark = &lane->watermark;
		perf_records_init(&lanes[i].records, lane->parts.at, lane->parts.count, NULL);
		total += lane->watermark.count;
	}
	for (bool goes_on = true; goes_on; done += WATERMARK_BLOCK) {
		struct lane_reader *lane = earliest_lane(lanes, count);
		uint64_t time = lane ? watermark_after(lane->watermark, lane->done) : UINT64_MAX;
		bool is_spe_next = spe.done < run->spe.watermark.count && spe_reader_watermark(&spe) <= time;
		if (!lane && !is_spe_next)
			break;
		sink.settle(sink.context, is_spe_next ? spe_reader_watermark(&spe) : time);
		progress_report(progress, MIN(done, total), total);
		goes_on = is_spe_next ? spe_reader_deliver(&spe, sink, error)
				      : read_block(&replay, lane, error);
	}
	buffer_free(&spe.room);
	for (size_t i = 0; i < count; i++) {
		perf_records_deinit(&lanes[i].records);
		untimed_clock_free(&lanes[i].untimed_clock);
	}
	map_free(&replay.totals);
	vector_free(&replay.chain);
	vector_free(&replay.registers);
	vector_free(&replay.branches);
	vector_free(&replay.fields);
	buffer_free(&replay.fields.texts);
	return !error_is_set(error);
}
