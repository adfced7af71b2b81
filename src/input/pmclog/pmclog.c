#include "input/pmclog/pmclog.h"

#include "base/progress.h"
#include "base/text.h"
#include "input/pmclog/history.h"
#include "input/watermark.h"
#include "recording/sampled_code.h"

#include <inttypes.h>
#include <linux/perf_event.h>

struct counter {
	uint32_t id;
	const char *name; /* NULL until it is announced */
	uint64_t period, sample_count;
	uint32_t event; /* in the recording set */
};

struct pmclog {
	const struct file *file;
	struct recording *recording;
	struct pmclog_layout layout;
	VECTOR(struct counter) counters;
	struct map counters_by_id; /* one more than the index */
	struct watermark watermark;
};

struct losses {
	uint64_t drops, dropped_samples, unknown_records;
};

bool pmclog_recognize(struct cursor first_bytes)
{
	return pmclog_starts_log(first_bytes);
}

static void free_log(void *reader)
{
	struct pmclog *log = reader;
	vector_free(&log->counters);
	map_free(&log->counters_by_id);
	watermark_free(&log->watermark);
	free(log);
}

/* With pmcstat -U, the user stack follows the kernel stack without a marker, so the address has to tell. A
 * 32-bit kernel has no half of the address space to itself, so there the mappings decide. */
static bool is_in_user_space(const struct pmclog *log, const struct sample *sample, uint64_t address)
{
	if (!log->layout.is_narrow)
		return address >> 63 == 0;
	return !space_view_find(space_view_at(log->recording->kernel, sample->time), address) &&
	       space_view_find(space_view_at(sample->thread->process->space, sample->time), address);
}

static size_t read_chain(const struct pmclog *log, const struct sample *sample, struct cursor addresses,
			 uint64_t *chain)
{
	bool is_in_kernel = sample->is_in_kernel;
	size_t count = 0;
	chain[count++] = is_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	while (cursor_left(&addresses)) {
		uint64_t address = pmclog_address(&log->layout, &addresses);
		if (is_in_kernel && count > 1 && is_in_user_space(log, sample, address)) {
			chain[count++] = PERF_CONTEXT_USER;
			is_in_kernel = false;
		}
		chain[count++] = MIN(address, FIRST_CONTEXT_MARKER - 1);
	}
	return count;
}

static bool deliver(const struct pmclog *log, const struct pmclog_record *record, struct sample_sink sink)
{
	uint64_t chain[PMCLOG_DEEPEST_CHAIN + 2];
	uint64_t number = map_get(&log->counters_by_id, record->counter, 0);
	struct sample sample = {
		.time = record->time,
		.thread = recording_thread(log->recording, pmclog_origin(record).tid, NO_CPU, record->time),
		.cpu = record->cpu,
		.is_in_kernel = record->is_in_kernel,
		.chain = chain,
		.branch_index = UINT64_MAX,
	};
	if (!number || !sample.thread || !log->counters.at[number - 1].sample_count)
		return true; /* the file has changed since the first pass */
	sample.event = log->counters.at[number - 1].event;
	sample.period = MAX(log->counters.at[number - 1].period, 1);
	sample.chain_count = read_chain(log, &sample, record->chain, chain);
	struct cursor innermost = record->chain;
	sample.address = pmclog_address(&log->layout, &innermost);
	return sink.take(sink.context, &sample);
}

static bool read_samples(void *reader, struct sample_sink sink, const struct progress *progress,
			 struct error *error)
{
	const struct pmclog *log = reader;
	struct pmclog_records records;
	struct pmclog_record record;
	pmclog_records_init(&records, log->file, log->layout);
	for (uint64_t done = 0; pmclog_records_next(&records, &record, error);) {
		if (record.kind != PMCLOG_SAMPLE)
			continue;
		if (done % WATERMARK_BLOCK == 0) {
			sink.settle(sink.context, watermark_after(&log->watermark, done));
			progress_report(progress, pmclog_records_offset(&records), log->file->size);
		}
		done++;
		if (!deliver(log, &record, sink))
			break;
	}
	pmclog_records_deinit(&records);
	return !error_is_set(error);
}

static struct counter *find_counter(struct pmclog *log, uint32_t id)
{
	struct map_entry *entry = map_put(&log->counters_by_id, id, 0);
	if (!entry->value) {
		vector_push(&log->counters, (struct counter){.id = id});
		entry->value = log->counters.count;
	}
	return &log->counters.at[entry->value - 1];
}

/* Of a hardware event the log has only a number, whose meaning depends on the CPU and on libpmc's build. */
static void announce_counter(struct pmclog *log, const struct pmclog_record *record)
{
	AUTO_FREE char *name =
		*record->text ? copy_text(record->text) : format_text("pmc-0x%x", record->event);
	struct counter *counter = find_counter(log, record->counter);
	counter->name = names_intern_text(&log->recording->set->names, name);
	counter->period = record->count;
}

static void add_event(struct recording_set *set, struct counter *counter, const char *name)
{
	if (counter->sample_count)
		counter->event = recording_set_add_event(
			set, (struct sampled_event){.name = name, .sample_count = counter->sample_count});
}

/* A system-wide event has a counter on each CPU. They share a name, and so become one event. */
static void add_events(struct pmclog *log)
{
	struct recording_set *set = log->recording->set;
	uint64_t unnamed_samples = 0;
	uint32_t unnamed_id = 0;
	vector_each (counter, &log->counters)
		if (counter->name)
			add_event(set, counter, counter->name);
	vector_each (counter, &log->counters) {
		if (!counter->name) {
			add_event(set, counter, names_intern_text(&set->names, "unnamed"));
			unnamed_id = unnamed_samples ? unnamed_id : counter->id;
			unnamed_samples += counter->sample_count;
		}
	}
	if (unnamed_samples)
		warnings_add(
			set->warnings, "unnamed_counter",
			"%s: counter 0x%x was never announced; %s sample%s kept under the event \"unnamed\", "
			"which --event unnamed shows",
			log->file->name, unnamed_id, show_count(unnamed_samples).text,
			unnamed_samples == 1 ? " is" : "s are");
}

static void index_record(struct pmclog *log, const struct pmclog_record *record, struct losses *losses)
{
	switch (record->kind) {
	case PMCLOG_SAMPLE:
		find_counter(log, record->counter)->sample_count++;
		watermark_add(&log->watermark, record->time);
		break;
	case PMCLOG_COUNTER: announce_counter(log, record); break;
	case PMCLOG_UNKNOWN: losses->unknown_records++; break;
	case PMCLOG_DROP:
		losses->drops++;
		losses->dropped_samples += MAX(record->count, 1);
		break;
	default: break;
	}
}

static void report_losses(const struct pmclog *log, const struct pmclog_records *records,
			  struct losses losses)
{
	struct recording_set *set = log->recording->set;
	const char *name = log->file->name;
	set->lost_samples += losses.dropped_samples;
	set->skipped_records += losses.unknown_records;
	if (losses.drops)
		warnings_add(
			set->warnings, "lost_samples",
			"%s: the kernel dropped records %s time%s; sample less often with pmcstat -n, or raise "
			"kern.hwpmc.logbuffersize",
			name, show_count(losses.drops).text, plural(losses.drops));
	if (losses.unknown_records)
		warnings_add(set->warnings, "skipped_records",
			     "%s: skipped %s record%s of unknown kind or without an address", name,
			     show_count(losses.unknown_records).text, plural(losses.unknown_records));
	if (records->damaged_bytes)
		warnings_add(set->warnings, "damaged_input",
			     "%s: damaged at offset %" PRIu64 "; %s skipped in all, and the rest was read",
			     name, records->first_damage, show_size(records->damaged_bytes).text);
	if (records->cut)
		warnings_add(set->warnings, "damaged_input",
			     "%s: cut within the record at offset %" PRIu64 "; all before it was read", name,
			     records->cut);
	if (!log->watermark.count)
		warnings_add(set->warnings, "no_samples", "%s holds no samples; record with pmcstat -S or -P",
			     name);
	if (!log->layout.clock_rate && log->layout.version >= 9)
		warnings_add(set->warnings, "unknown_clock",
			     "%s does not give the rate of its clock, so a tick is shown as a nanosecond",
			     name);
}

/* Its callers are no test of a program, for near a function's entry and exit hwpmc guesses at them. */
static void add_sampled_address(struct sampled_code *code, const struct pmclog *log,
				struct pmclog_record sample)
{
	sampled_code_add(code, (struct sampled_address){pmclog_origin(&sample), SAMPLED_INSTRUCTION,
							pmclog_address(&log->layout, &sample.chain)});
}

bool pmclog_read(struct recording_set *set, const struct file *file, struct error *error)
{
	struct pmclog_layout layout;
	if (!pmclog_find_layout(file, &layout, error))
		return false;
	struct builder builder;
	builder_init(&builder, set, file->name);
	struct pmclog *log = NEW(struct pmclog);
	*log = (struct pmclog){file, builder.recording, layout};
	log->recording->source =
		(struct source){.read_samples = read_samples, .free = free_log, .reader = log};

	struct pmclog_history history = {&builder};
	struct pmclog_records records;
	struct losses losses = {0};
	struct sampled_code code = {0};
	pmclog_records_init(&records, file, layout);
	for (struct pmclog_record record; pmclog_records_next(&records, &record, error);) {
		index_record(log, &record, &losses);
		pmclog_history_add(&history, &record);
		if (record.kind == PMCLOG_SAMPLE && !record.is_in_kernel && sampled_code_wants_next(&code))
			add_sampled_address(&code, log, record);
	}
	report_losses(log, &records, losses);
	pmclog_records_deinit(&records);

	watermark_finish(&log->watermark);
	log->recording->first_time = log->watermark.count ? watermark_after(&log->watermark, 0) : 0;
	log->recording->last_time = log->watermark.latest;
	add_events(log);
	pmclog_history_finish(&history, layout.version);
	builder_finish(&builder);
	sampled_code_finish(&code, log->recording);
	return !error_is_set(error);
}
