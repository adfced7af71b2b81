#include "input/perf_run.h"

#include "base/text.h"
#include "input/perf_aux.h"
#include "input/perf_event_name.h"
#include "input/perf_losses.h"
#include "input/perf_pipe.h"
#include "input/perf_replay.h"
#include "input/perf_sample.h"
#include "input/perf_sideband.h"

#include <inttypes.h>

struct indexer {
	struct perf_run *run;
	struct builder builder;
	struct perf_aux aux;
	struct perf_losses losses;
	uint64_t sample_count;
	uint64_t first_time, last_time; /* of the samples */
	uint64_t file_start;		/* the last time in the files before this one */
	uint64_t skipped_count;
	struct perf_record first_skipped;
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
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_FINISHED_ROUND:
	case RECORD_ID_INDEX:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_FINISHED_INIT:
	case RECORD_BPF_METADATA: return true;
	default: return false;
	}
}

static bool index_sample(struct indexer *indexer, struct perf_lane *lane, const struct perf_record *record)
{
	struct perf_sample sample;
	struct perf_counter counter;
	if (!perf_sample_parse(&sample, record))
		return false;
	uint64_t time = sample.origin.time;
	horizon_add(&lane->horizon, time);
	indexer->last_time = MAX(indexer->last_time, time);
	if (!perf_run_wants(indexer->run, record->header))
		return true;

	builder_thread_seen(&indexer->builder, sample.origin);
	if (time && (!indexer->first_time || time < indexer->first_time))
		indexer->first_time = time;
	indexer->sample_count++;
	sample.event->sample_count++;
	while (perf_sample_next_counter(&sample, &record->header->events, &counter))
		if (counter.event && counter.event != sample.event)
			counter.event->sample_count++;
	return true;
}

static bool index_other(struct indexer *indexer, const struct perf_record *record, struct error *error)
{
	if (perf_sideband_read(&indexer->builder, record, indexer->file_start) ||
	    perf_pipe_read_record(record, error))
		return true;
	bool is_setting = record->type == RECORD_AUXTRACE_INFO || record->type == RECORD_TIME_CONV;
	if (!is_setting && !perf_run_wants(indexer->run, record->header))
		return true;
	return perf_aux_read(&indexer->aux, record->header, record) ||
	       perf_losses_read(&indexer->losses, record) || is_of_no_use(record->type);
}

static void index_lane(struct indexer *indexer, struct perf_lane *lane, struct error *error)
{
	struct perf_records records;
	struct perf_record record;
	const struct perf_part *part = lane->parts.at;
	indexer->file_start = 0;
	perf_records_init(&records, part, lane->parts.count, indexer->run->recording->catalog->warnings);
	while (perf_records_next(&records, &record, error)) {
		if (unlikely(records.part != part)) {
			part = records.part;
			indexer->file_start = MAX(indexer->last_time, indexer->builder.last_time);
		}
		bool is_understood = record.type == PERF_RECORD_SAMPLE ? index_sample(indexer, lane, &record)
								       : index_other(indexer, &record, error);
		if (!is_understood && !indexer->skipped_count++)
			indexer->first_skipped = record;
	}
	perf_records_deinit(&records);
	horizon_finish(&lane->horizon);
}

static void report_skipped(const struct indexer *indexer, struct catalog *catalog)
{
	const struct perf_record *first = &indexer->first_skipped;
	catalog->skipped_records += indexer->skipped_count;
	if (!indexer->skipped_count)
		return;
	bool is_damage = first->type <= PERF_RECORD_SAMPLE;
	warn(catalog->warnings, is_damage ? "damaged_input" : "skipped_records",
	     "%s: skipped %s %s record%s, the first of type %" PRIu32 " at offset %" PRIu64
	     "; the rest is converted",
	     first->file->name, show_count(indexer->skipped_count).text, is_damage ? "damaged" : "unknown",
	     plural(indexer->skipped_count), first->type, first->offset);
}

static enum architecture architecture_named(const char *name)
{
	if (strcmp(name, "x86_64") == 0)
		return ARCH_X86_64;
	if (name[0] == 'i' && ends_with(name, "86"))
		return ARCH_I386;
	if (starts_with(name, "aarch64") || strcmp(name, "arm64") == 0)
		return ARCH_AARCH64;
	return starts_with(name, "arm") ? ARCH_ARM : ARCH_UNKNOWN;
}

static void take_descriptions(struct builder *builder, struct perf_header *header)
{
	struct catalog *catalog = builder->recording->catalog;
	struct machine *machine = &builder->recording->machine;
	if (header->architecture)
		machine->architecture = architecture_named(header->architecture);
	if (header->release)
		machine->system.release = names_intern_text(&catalog->names, header->release);
	vector_each (listed, &header->build_ids)
		builder_build_id(builder, listed->path, listed->id);
	vector_each (event, &header->events.list)
		if (event->sample_count)
			event->index_in_catalog = perf_event_add_to_catalog(event, catalog);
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
		horizon_free(&lane->horizon);
	}
	vector_free(&run->headers);
	vector_free(&run->lanes);
	free(run);
}

bool perf_run_index(struct perf_run *run, struct catalog *catalog, struct error *error)
{
	struct indexer indexer = {.run = run};
	builder_init(&indexer.builder, catalog, (run->only ? run->only : run->headers.at[0])->file->name);
	struct recording *recording = indexer.builder.recording;
	run->recording = recording;
	if (run->kcore_folder)
		recording->machine.system.kcore_dir = names_intern_text(&catalog->names, run->kcore_folder);
	vector_each (lane, &run->lanes)
		index_lane(&indexer, lane, error);
	vector_each (header, &run->headers)
		take_descriptions(&indexer.builder, *header);
	perf_aux_finish(&indexer.aux, run->headers.at[0], &indexer.builder);
	builder_finish(&indexer.builder);
	perf_losses_report(&indexer.losses, recording, indexer.sample_count);
	report_skipped(&indexer, catalog);

	recording->first_time = indexer.first_time;
	if (indexer.sample_count)
		recording->source =
			(struct source){.read_samples = perf_replay, .free = free_run, .reader = run};
	else
		free_run(run);
	return !error_is_set(error);
}
