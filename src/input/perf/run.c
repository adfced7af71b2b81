#include "input/perf/run.h"

#include "base/text.h"
#include "input/perf/auxtrace.h"
#include "input/perf/event_name.h"
#include "input/perf/guests.h"
#include "input/perf/losses.h"
#include "input/perf/missing_files.h"
#include "input/perf/pipe.h"
#include "input/perf/replay.h"
#include "input/perf/sample.h"
#include "input/perf/sampled_addresses.h"
#include "input/perf/sched.h"
#include "input/perf/sideband.h"
#include "input/perf/simpleperf.h"
#include "input/perf/tracepoints.h"
#include "symbols/kernel/kernel.h"

#include <inttypes.h>

struct skipped_records {
	uint64_t count;
	struct perf_record first;
};

struct perf_indexer {
	struct perf_run *run;
	struct builder builder;
	struct perf_aux aux;
	struct perf_guests guests;
	struct perf_losses losses;
	struct sampled_code sampled_code;
	struct map cpus; /* that were recorded */

	const struct perf_header *trace_settings; /* the last file that has them */
	bool has_met_kernel, has_met_compression;
	uint64_t compressed_traces;
	uint64_t sample_count;
	uint64_t first_time, last_time; /* of the samples */
	uint64_t file_start;		/* the last time in the files before this one */
	bool has_file_samples;		/* with times */
	struct untimed_clock untimed_clock;
	struct skipped_records damaged, unknown;
};

/* Records that are understood, and hold nothing that any output shows. */
static bool is_of_no_use(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_READ:
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_BPF_EVENT:
	case PERF_RECORD_CGROUP:
	case PERF_RECORD_TEXT_POKE:
	case RECORD_FINISHED_ROUND:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_STAT:
	case RECORD_STAT_ROUND:
	case RECORD_FINISHED_INIT:
	case RECORD_BPF_METADATA: return true;
	default: return false;
	}
}

static bool read_id_index(struct perf_indexer *indexer, const struct perf_record *record)
{
	struct cursor body = record->body;
	if (record->type != RECORD_ID_INDEX)
		return false;
	uint64_t count = cursor_u64(&body);
	struct cursor machines = body; /* a second table follows if any id is a guest's */
	cursor_take(&machines, count, 4 * sizeof(uint64_t));
	for (; count && !body.overrun; count--) {
		uint64_t id = cursor_u64(&body);
		cursor_u64(&body); /* the buffer */
		uint64_t cpu = cursor_u64(&body);
		int32_t tid = (int32_t)cursor_u64(&body), guest_pid = (int32_t)cursor_u64(&machines);
		uint64_t vcpu = cursor_u64(&machines);
		if (!machines.overrun)
			perf_guests_add_id(&indexer->guests, id, guest_pid, tid, vcpu);
		if (cpu >= CPU_LIMIT || body.overrun)
			continue;
		map_put(&record->header->events.cpus_by_id, id, 0)->value = cpu + 1;
		map_put(&indexer->cpus, cpu, 0)->value = true;
	}
	return !body.overrun;
}

static void index_trace(struct perf_indexer *indexer, const struct perf_record *record,
			const struct perf_sample *sample)
{
	struct origin origin = sample->origin;
	if (origin.cpu == NO_CPU)
		origin.cpu = (int32_t)map_get(&record->header->events.cpus_by_id, sample->id, 0) - 1;
	uint64_t offset =
		record->offset + RECORD_HEADER_SIZE + (uint64_t)(sample->trace.at - record->body.at);
	if (record->was_compressed)
		indexer->compressed_traces++;
	else
		perf_aux_add_sample(&indexer->aux, record->file, origin, offset, cursor_left(&sample->trace));
}

/* Leaves the sample with the time at which it counts as taken. */
static bool index_scheduling(struct perf_indexer *indexer, const struct perf_events *events,
			     struct perf_sample *sample)
{
	enum sched_event event = sample->event->sched_event;
	if (event == SCHED_EVENT_OFF_CPU && !perf_sched_unpack_off_cpu(sample))
		return false;
	if (perf_sched_is_total(sample)) {
		struct perf_run *run = indexer->run;
		if (!run->totals_time)
			run->totals_time = MAX(MAX(indexer->last_time, indexer->builder.last_time), 1);
		sample->origin.time = run->totals_time;
		indexer->builder.recording->schedule.has_totals = true;
	} else if (sample->origin.time && (event || !events->tell_switches)) {
		perf_sched_add_sample(&indexer->builder, sample);
		sample->origin.time = sched_sample_time(event, sample->origin.time, sample->period);
	}
	return true;
}

static void index_time(struct perf_indexer *indexer, struct perf_lane *lane, struct perf_sample *sample)
{
	uint64_t time = sample->origin.time;
	indexer->last_time = MAX(indexer->last_time, time);
	indexer->has_file_samples |= time > 0;
	if (unlikely(perf_event_has(sample->event, ATTR_WRITE_BACKWARD)) && time)
		builder_ring_record(&indexer->builder, time);
	if (unlikely(!lane->watermark.count))
		indexer->run->is_untimed |=
			!(sample->event->sample_type & PERF_SAMPLE_TIME) && !indexer->aux.kind;
	if (unlikely(indexer->run->is_untimed) && !time)
		sample->origin.time =
			untimed_clock_tick(&indexer->untimed_clock, sample->origin.tid, sample->period);
	watermark_add(&lane->watermark, sample->origin.time);
}

static void count_sample(struct perf_contents *contents, uint64_t time)
{
	if (contents->sample_count++ && time > contents->last_sample)
		contents->longest_pause = MAX(contents->longest_pause, time - contents->last_sample);
	contents->first_sample = contents->first_sample ? MIN(contents->first_sample, time) : time;
	contents->last_sample = MAX(contents->last_sample, time);
}

static bool index_sample(struct perf_indexer *indexer, struct perf_lane *lane,
			 const struct perf_record *record)
{
	struct perf_sample sample;
	struct perf_counter counter;
	if (!perf_sample_parse(&sample, record))
		return false;
	struct perf_events *events = &record->header->events;
	if (unlikely(events->classified_count != events->list.count))
		perf_sched_classify(record->header, indexer->builder.recording->set);
	if (unlikely(sample.event->sched_event || events->sample_switches) &&
	    !index_scheduling(indexer, events, &sample))
		return false;
	uint64_t time = sample.origin.time;
	count_sample(&record->header->contents, time);
	index_time(indexer, lane, &sample);
	if (!perf_run_wants(indexer->run, record->header))
		return true;

	builder_thread_seen(&indexer->builder, sample.origin);
	if (sampled_code_wants_next(&indexer->sampled_code))
		perf_sampled_addresses_add(&indexer->sampled_code, record, &sample);
	if (!indexer->has_met_kernel &&
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		indexer->has_met_kernel = true;
		kernel_expect(indexer->run->recording->set->programs, record->header->release);
	}
	if (time && (!indexer->first_time || time < indexer->first_time))
		indexer->first_time = time;
	if (cursor_left(&sample.trace))
		index_trace(indexer, record, &sample);
	indexer->builder.recording->has_guest_samples |= is_guest_mode(record->misc);
	if (unlikely(sample.event->aux_action))
		aux_events_add_action(&indexer->aux.events, sample.event, sample.origin);
	indexer->sample_count++;
	sample.event->sample_count++;
	while (perf_sample_next_counter(&sample, &record->header->events, &counter))
		if (counter.event && counter.event != sample.event)
			counter.event->sample_count++;
	return true;
}

static bool index_other(struct perf_indexer *indexer, const struct perf_record *record, struct error *error)
{
	if (unlikely(is_about_guest(record)))
		return perf_guests_read(&indexer->guests, record);
	struct missing_time missing = {indexer->has_file_samples ? TIME_AT_END : indexer->file_start,
				       indexer->run->is_untimed ? &indexer->untimed_clock : NULL};
	struct perf_contents *contents = &record->header->contents;
	contents->has_exec |= record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
	contents->has_loss |= record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_THROTTLE;
	contents->has_exit |= record->type == PERF_RECORD_EXIT;
	if (perf_sideband_read(&indexer->builder, record, missing) || perf_pipe_read_record(record, error) ||
	    perf_deferred_read(&indexer->run->deferred, record) || read_id_index(indexer, record) ||
	    simpleperf_read_record(indexer->builder.recording, record))
		return true;
	if (record->type == RECORD_AUXTRACE_INFO)
		indexer->trace_settings = record->header;
	bool is_setting = record->type == RECORD_AUXTRACE_INFO || record->type == RECORD_TIME_CONV;
	if (!is_setting && !perf_run_wants(indexer->run, record->header))
		return true;
	return perf_aux_read(&indexer->aux, record->header, record) ||
	       perf_losses_read(&indexer->losses, record) || is_of_no_use(record->type);
}

static void end_file(struct perf_indexer *indexer, const struct perf_part *part)
{
	builder_end_file(&indexer->builder, indexer->file_start, indexer->last_time);
	if (indexer->run->only == part->header && !part->header->is_in_folder) /* --split cuts waits too */
		indexer->builder.recording->schedule.span =
			(struct interval){indexer->file_start, indexer->builder.last_time};
	else if (indexer->builder.state)
		builder_take_state(&indexer->builder);
	indexer->file_start = indexer->builder.last_time;
	indexer->has_file_samples = false;
}

/* A record of a known type is skipped only if it is damaged. */
static void skip_record(struct perf_indexer *indexer, const struct perf_record *record)
{
	uint32_t type = record->type;
	bool is_known = type <= RECORD_CALLCHAIN_DEFERRED ||
			(type >= RECORD_HEADER_ATTR && type <= RECORD_BPF_METADATA);
	struct skipped_records *skipped = is_known ? &indexer->damaged : &indexer->unknown;
	if (!skipped->count++)
		skipped->first = *record;
}

static void index_lane(struct perf_indexer *indexer, struct perf_lane *lane, struct error *error)
{
	struct perf_records records;
	struct perf_record record;
	const struct perf_part *part = lane->parts.at;
	indexer->file_start = indexer->builder.state ? indexer->builder.last_time : 0;
	perf_records_init(&records, part, lane->parts.count, indexer->run->recording->set->warnings);
	while (perf_records_next(&records, &record, error)) {
		if (unlikely(records.part != part)) {
			end_file(indexer, part);
			part = records.part;
		}
		bool is_understood = record.type == PERF_RECORD_SAMPLE ? index_sample(indexer, lane, &record)
								       : index_other(indexer, &record, error);
		if (!is_understood)
			skip_record(indexer, &record);
	}
	indexer->has_met_compression |= records.inflater.stream != NULL;
	end_file(indexer, part);
	untimed_clock_free(&indexer->untimed_clock);
	perf_records_deinit(&records);
	watermark_finish(&lane->watermark);
}

static void warn_of_skipped(const struct skipped_records *skipped, const char *code, const char *kind,
			    struct recording_set *set)
{
	const struct perf_record *first = &skipped->first;
	set->skipped_records += skipped->count;
	if (skipped->count)
		warnings_add(set->warnings, code,
			     "%s: skipped %s %s record%s, the first of type %" PRIu32 " at offset %" PRIu64
			     "; the rest is converted",
			     first->file->name, show_count(skipped->count).text, kind, plural(skipped->count),
			     first->type, first->offset);
}

static void report_skipped(const struct perf_indexer *indexer, struct recording_set *set)
{
	set->skipped_records += indexer->compressed_traces;
	if (indexer->compressed_traces)
		warnings_add(
			set->warnings, "unsupported_trace",
			"%s: the trace in %s compressed samples is left out; record --aux-sample without -z",
			indexer->run->recording->name, show_count(indexer->compressed_traces).text);
	warn_of_skipped(&indexer->damaged, "damaged_input", "damaged", set);
	warn_of_skipped(&indexer->unknown, "skipped_records", "unknown", set);
}

static void take_descriptions(struct perf_indexer *indexer, struct perf_header *header)
{
	struct builder *builder = &indexer->builder;
	struct recording_set *set = builder->recording->set;
	struct machine *machine = &builder->recording->machine;
	if (header->architecture)
		machine->architecture = arch_of_uname(header->architecture);
	if (header->release)
		machine->system.release = names_intern_text(&set->names, header->release);
	builder->sched_log.expects_switches |= header->events.tell_switches;
	perf_tracepoints_describe(header, set);
	vector_each (listed, &header->build_ids)
		if (listed->is_of_guest)
			perf_guests_add_build_id(&indexer->guests, listed->guest_pid, listed->path,
						 listed->id);
		else
			builder_build_id(builder, listed->path, listed->id);
	perf_events_add_to_set(&header->events, set);
}

static void free_run(void *reader)
{
	struct perf_run *run = reader;
	vector_each (header, &run->headers) {
		perf_header_free(*header);
		free(*header);
	}
	vector_each (lane, &run->lanes) {
		vector_free(&lane->parts);
		watermark_free(&lane->watermark);
	}
	perf_deferred_free(&run->deferred);
	spe_free(&run->spe);
	vector_free(&run->headers);
	vector_free(&run->lanes);
	free(run);
}

/* Whether the next file needs more of the earlier ones than a struct live_state holds. */
static bool needs_earlier_files(const struct perf_indexer *indexer)
{
	const struct perf_run *run = indexer->run;
	vector_each (event, &run->only->events.list)
		if (event->sched_event || event->sample_type & PERF_SAMPLE_READ)
			return true;
	return run->is_untimed || indexer->has_met_compression ||
	       (indexer->trace_settings && indexer->trace_settings != run->only);
}

static void restore_state(struct builder *builder, struct live_state *state)
{
	struct live_state before = *state;
	*(builder->state = state) = (struct live_state){0};
	live_state_restore(&before, builder);
	live_state_free(&before);
}

bool perf_run_index(struct perf_run *run, struct recording_set *set, struct error *error)
{
	struct perf_indexer indexer = {.run = run};
	builder_init(&indexer.builder, set, (run->only ? run->only : run->headers.at[0])->file->name);
	struct recording *recording = indexer.builder.recording;
	run->recording = indexer.guests.host = recording;
	uint64_t own_id;
	memcpy(&own_id, OWN_PERF_DATA_ID, sizeof own_id);
	recording->is_own_output = perf_events_by_id(&run->headers.at[0]->events, own_id);
	recording->run_id = run->headers.at[0]->events.id_hash;
	if (run->kcore_folder)
		recording->machine.system.kcore_dir = names_intern_text(&set->names, run->kcore_folder);
	if (run->split && run->headers.count > 1)
		restore_state(&indexer.builder, &run->split->before_last);
	vector_each (lane, &run->lanes)
		index_lane(&indexer, lane, error);
	if (run->split && (needs_earlier_files(&indexer) || error_is_set(error)))
		run->split->last = NULL;
	vector_each (header, &run->headers)
		take_descriptions(&indexer, *header);
	perf_aux_finish(&indexer.aux, run->headers.at[0], &indexer.builder, error);
	if (indexer.aux.spe.count)
		spe_index(&run->spe, indexer.aux.spe, indexer.aux.conversion, &indexer.builder,
			  &indexer.sampled_code, error);
	if (run->is_untimed) /* each thread has a time of its own, in which waits take none */
		sched_log_free(&indexer.builder.sched_log);
	builder_finish(&indexer.builder);
	aux_events_finish(&indexer.aux.events, &run->headers.at[0]->events, recording);
	sampled_code_finish(&indexer.sampled_code, recording);
	perf_guests_finish(&indexer.guests);
	perf_losses_report(&indexer.losses, recording, indexer.sample_count);
	report_skipped(&indexer, set);
	perf_report_missing_files(run, indexer.cpus.count, set->warnings);
	map_free(&indexer.cpus);

	recording->first_time = indexer.first_time;
	recording->last_time = MAX(indexer.last_time, run->spe.last_time);
	if (run->spe.first_time && (!indexer.first_time || run->spe.first_time < indexer.first_time))
		recording->first_time = run->spe.first_time;
	if (indexer.sample_count || run->spe.watermark.count)
		recording->source =
			(struct source){.read_samples = perf_replay, .free = free_run, .reader = run};
	else
		free_run(run);
	return !error_is_set(error);
}
