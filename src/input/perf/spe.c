#include "input/perf/spe.h"

#include "input/perf/format.h"
#include "recording/sampled_code.h"

enum { READ_STEP = 64 << 10, INSTRUCTIONS = 0, MEMORY = 1, BRANCH = 2 };

/* Under perf's names. The first is the one that weighs unless another is asked for. */
static const struct {
	const char *name;
	uint64_t bit;
} kinds[SPE_EVENTS] = {
	[INSTRUCTIONS] = {"instructions"},    [MEMORY] = {"memory"},	      [BRANCH] = {"branch"},
	{"l1d-access", SPE_L1D_ACCESS},	      {"l1d-miss", SPE_L1D_REFILL},   {"llc-access", SPE_LLC_ACCESS},
	{"llc-miss", SPE_LLC_MISS},	      {"tlb-access", SPE_TLB_ACCESS}, {"tlb-miss", SPE_TLB_WALK},
	{"remote-access", SPE_REMOTE_ACCESS},
};

static bool is_of_kind(const struct spe_record *record, size_t kind)
{
	return kind == INSTRUCTIONS || (kind == MEMORY && (record->is_load_or_store || record->is_vector)) ||
	       (kind == BRANCH && record->is_branch) || record->events & kinds[kind].bit;
}

/* Reads on, after what is left of the last bytes. False at the end of the fragment, and after an error. */
static bool refill(struct spe_reader *reader, struct error *error)
{
	const struct trace_stream *stream = &reader->spe->fragments.at[reader->fragment].bytes;
	uint64_t start = reader->position - cursor_left(&reader->bytes);
	size_t size = (size_t)MIN(READ_STEP, stream->size - start);
	if (reader->position == stream->size ||
	    !trace_stream_read(stream, start, buffer_room(&reader->room, size), size, error))
		return false;
	reader->bytes = cursor_over(reader->room.at, size, false);
	reader->position = start + size;
	return true;
}

/* False at the end, and after an error. */
static bool next_record(struct spe_reader *reader, struct spe_record *record, struct error *error)
{
	*record = (struct spe_record){0};
	while (reader->fragment < reader->spe->fragments.count && !error_is_set(error)) {
		bool is_complete = cursor_left(&reader->bytes) && spe_parse(&reader->bytes, record);
		if (!is_complete && refill(reader, error))
			continue;
		reader->unknown_packets += record->unknown_packets;
		if (is_complete && record->address)
			return true;
		reader->broken_records +=
			record->address || record->events || (!is_complete && cursor_left(&reader->bytes));
		*record = (struct spe_record){0};
		if (!is_complete) {
			reader->fragment++;
			reader->position = 0;
			reader->bytes = (struct cursor){0};
		}
	}
	return false;
}

static bool has_time(const struct spe *spe, const struct spe_record *record)
{
	return record->timestamp && spe->conversion.multiplier;
}

/* Without a timestamp, the time is when the kernel stored the record. The thread is NO_ID unless the record
 * or its buffer names it. */
static struct origin origin_of(const struct spe_reader *reader, const struct spe_record *record)
{
	const struct spe *spe = reader->spe;
	const struct trace_stream *stream = &spe->fragments.at[reader->fragment].bytes;
	bool is_named = (int32_t)record->tid > 0 && stream->cpu != NO_CPU;
	return (struct origin){has_time(spe, record) ? tsc_to_nanoseconds(&spe->conversion, record->timestamp)
						     : stream->end_time,
			       NO_ID, is_named ? (int32_t)record->tid : stream->tid, stream->cpu};
}

static void report_skipped(const struct spe *spe, const struct spe_reader *reader)
{
	const char *name = spe->recording->name;
	struct recording_set *set = spe->recording->set;
	set->skipped_records += reader->unknown_packets + reader->broken_records;
	if (reader->unknown_packets)
		warnings_add(set->warnings, "skipped_records",
			     "%s: skipped %s unknown SPE packet%s; the rest of their records is converted",
			     name, show_count(reader->unknown_packets).text, plural(reader->unknown_packets));
	if (reader->broken_records)
		warnings_add(
			set->warnings, "damaged_input",
			"%s: skipped %s SPE record%s without an address or an end; the rest is converted",
			name, show_count(reader->broken_records).text, plural(reader->broken_records));
}

static void report_losses(const struct spe *spe)
{
	const struct recording *recording = spe->recording;
	uint64_t overflows = 0;
	bool has_collisions = false;
	vector_each (fragment, &spe->fragments) {
		overflows += fragment->bytes.ending == STREAM_ENDS_IN_LOSS;
		has_collisions |= fragment->report.flags & PERF_AUX_FLAG_COLLISION;
	}
	if (overflows)
		warnings_add(
			recording->set->warnings, "lost_data",
			"%s: the SPE buffer was full %s time%s, and an unknown number of samples is lost; record with a "
			"larger buffer, such as -m,128M, or a longer period",
			recording->name, show_count(overflows).text, plural(overflows));
	if (has_collisions)
		warnings_add(
			recording->set->warnings, "lost_data",
			"%s: SPE dropped samples that fell due while the last sampled instruction was still running; record "
			"with a longer period, such as -c 65536",
			recording->name);
}

bool spe_index(struct spe *spe, struct aux_fragments fragments, struct tsc_conversion conversion,
	       struct builder *builder, struct sampled_code *code, struct error *error)
{
	*spe = (struct spe){
		.recording = builder->recording, .fragments = fragments, .conversion = conversion};
	report_losses(spe);
	vector_each (fragment, &spe->fragments)
		if (!fragment->bytes.end_time)
			fragment->bytes.end_time = builder->last_time;
	struct spe_reader reader = {spe};
	uint64_t counts[SPE_EVENTS] = {0};
	for (struct spe_record record; next_record(&reader, &record, error);) {
		struct origin origin = origin_of(&reader, &record);
		builder_thread_seen(builder, origin);
		watermark_add(&spe->watermark, origin.time);
		if (has_time(spe, &record) && (!spe->first_time || origin.time < spe->first_time))
			spe->first_time = origin.time;
		spe->last_time = MAX(spe->last_time, has_time(spe, &record) ? origin.time : 0);
		bool knows_thread = record.tid || origin.cpu == NO_CPU;
		if (knows_thread && !is_kernel_address(record.address) && sampled_code_wants_next(code))
			sampled_code_add(
				code, (struct sampled_address){origin, SAMPLED_INSTRUCTION, record.address});
		for (size_t kind = 0; kind < SPE_EVENTS; kind++)
			counts[kind] += is_of_kind(&record, kind);
	}
	watermark_finish(&spe->watermark);
	for (size_t kind = 0; kind < SPE_EVENTS; kind++)
		if (counts[kind])
			spe->events[kind] =
				recording_set_add_event(builder->recording->set,
							(struct sampled_event){kinds[kind].name, counts[kind],
									       .has_latencies = true});
	report_skipped(spe, &reader);
	buffer_free(&reader.room);
	return !error_is_set(error);
}

void spe_free(struct spe *spe)
{
	vector_each (fragment, &spe->fragments)
		vector_free(&fragment->bytes.pieces);
	vector_free(&spe->fragments);
	watermark_free(&spe->watermark);
}

/* A CPU's buffer may hold any thread's records, unless perf followed only some threads. */
static const struct thread *thread_of(const struct spe *spe, const struct spe_record *record,
				      struct origin origin)
{
	bool asks_switches = origin.tid != (int32_t)record->tid || !record->tid;
	const struct sched_interval *interval =
		asks_switches && has_time(spe, record) &&
				(spe->recording->has_switches || origin.tid == NO_ID)
			? recording_sched_interval(spe->recording, origin.cpu, origin.time)
			: NULL;
	return interval ? interval->thread
			: recording_thread(spe->recording, origin.tid, origin.cpu, origin.time);
}

static bool deliver(const struct spe_reader *reader, const struct spe_record *record, struct sample_sink sink)
{
	const struct spe *spe = reader->spe;
	struct origin origin = origin_of(reader, record);
	struct branch branch = {record->address, record->target, record->events & SPE_MISPREDICTED};
	struct sample sample = {.time = origin.time,
				.is_untimed = !has_time(spe, record),
				.thread = thread_of(spe, record, origin),
				.cpu = origin.cpu,
				.period = 1,
				.latency = record->latency,
				.is_in_kernel = is_kernel_address(record->address),
				.address = record->address,
				.branches = &branch,
				.branch_count = record->is_branch && record->target &&
						!(record->events & SPE_NOT_TAKEN),
				.branch_is_own = true,
				.branch_index = UINT64_MAX};
	for (size_t kind = 0; sample.thread && kind < SPE_EVENTS; kind++) {
		sample.event = spe->events[kind];
		sample.is_group_member = sample.counts_as_record = kind != INSTRUCTIONS;
		if (is_of_kind(record, kind) && !sink.take(sink.context, &sample))
			return false;
	}
	return true;
}

bool spe_reader_deliver(struct spe_reader *reader, struct sample_sink sink, struct error *error)
{
	struct spe_record record;
	for (uint64_t end = MIN(reader->done + WATERMARK_BLOCK, reader->spe->watermark.count);
	     reader->done < end; reader->done++) {
		if (!next_record(reader, &record, error))
			return fail(error, "%s: changed while it was read; convert it once it is complete",
				    reader->spe->recording->name);
		if (!deliver(reader, &record, sink))
			return false;
	}
	return true;
}
