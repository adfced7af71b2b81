/* Writes the samples of a trace as a perf.data file, in the oldest layout that has all it needs, since perf
 * refuses a layout newer than its own.
 *
 * A file's header says where its parts lie, and is filled in last. Where that cannot be done, the output has
 * the form of `perf record -o -`, in which records take the place of the header. */
#include "output/format.h"
#include "output/perfdata_records.h"
#include "output/perfdata_sideband.h"

enum { RECORD_ATTR = 64, RECORD_BUILD_ID = 67, RECORD_FEATURE = 80 };

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC,
	FEATURE_BRANCH_STACK = 15,
	FEATURES,
};

static const uint64_t magic = 0x32454c4946524550; /* "PERFILE2" */

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attribute_size;
	struct section attributes, data, unused;
	uint64_t features[4];
};

struct perfdata {
	const struct output_settings *settings;
	struct destination *destination;
	const struct machine *machine; /* of the first trace */
	uint32_t cpu_count;	       /* as far as the traces show it */
	struct perf_event_attr attribute;
	struct perfdata_sideband *sideband;
	bool is_pipe, has_begun;
	struct file_header header;
};

static struct perf_event_attr describe_event(const struct recording_set *set,
					     const struct output_settings *settings)
{
	bool has_cpus = true, has_user = false, has_kernel = false;
	vector_each (recording, &set->recordings)
		vector_each (stream, &(*recording)->streams) {
			has_cpus &= stream->cpu >= 0;
			has_user |= (*recording)->trace.traces_user;
			has_kernel |= (*recording)->trace.traces_kernel;
		}
	uint64_t modes =
		(has_user ? PERF_SAMPLE_BRANCH_USER : 0) | (has_kernel ? PERF_SAMPLE_BRANCH_KERNEL : 0);
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = settings->sample_period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
			       (has_cpus ? PERF_SAMPLE_CPU : 0) |
			       (settings->sample_frames ? PERF_SAMPLE_CALLCHAIN : 0) |
			       (settings->sample_branches ? PERF_SAMPLE_BRANCH_STACK : 0),
		.exclude_user = !has_user,
		.exclude_kernel = !has_kernel,
		.exclude_hv = !has_kernel,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.sample_id_all = true,
		.branch_sample_type = settings->sample_branches ? PERF_SAMPLE_BRANCH_ANY | modes : 0,
		.sample_max_stack = (uint16_t)settings->sample_frames,
	};
}

static void *open_perfdata(const struct results *results, struct destination *destination)
{
	struct perfdata *writer = NEW(struct perfdata);
	*writer = (struct perfdata){.settings = results->settings,
				    .destination = destination,
				    .attribute = describe_event(results->set, results->settings),
				    .is_pipe = !destination_can_rewrite(destination)};
	vector_each (recording, &results->set->recordings)
		vector_each (stream, &(*recording)->streams) {
			writer->machine = writer->machine ? writer->machine : &(*recording)->machine;
			writer->cpu_count = MAX(writer->cpu_count, (uint32_t)MAX(stream->cpu, 0) + 1);
		}
	writer->sideband = perfdata_sideband_new(results->set, results->settings->selection,
						 writer->attribute.sample_type & PERF_SAMPLE_CPU);
	return writer;
}

static void add_string(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer padded = {0};
	perfdata_add_text(&padded, text);
	perfdata_add_u32(out, (uint32_t)padded.count);
	buffer_add(out, padded.at, padded.count);
}

/* The event's id is a word by which perfreel knows its own files. */
static void add_event_id(struct buffer *out)
{
	buffer_add(out, OWN_PERF_DATA_ID, sizeof(uint64_t));
}

static void add_event_description(const struct perfdata *writer, struct buffer *out)
{
	const struct perf_event_attr *attribute = &writer->attribute;
	perfdata_add_u32(out, 1);
	perfdata_add_u32(out, attribute->size);
	buffer_add(out, attribute, attribute->size);
	perfdata_add_u32(out, 1);
	add_string(out, attribute->exclude_kernel ? "instructions:u"
			: attribute->exclude_user ? "instructions:k"
						  : "instructions");
	add_event_id(out);
}

static void add_command_line(const struct perfdata *writer, struct buffer *out)
{
	AUTO_FREE char *period = format_text("--sample-period=%u", writer->settings->sample_period);
	perfdata_add_u32(out, 2);
	add_string(out, PACKAGE);
	add_string(out, period);
}

/* False if the file does without it. */
static bool add_feature(const struct perfdata *writer, enum feature feature, struct buffer *out)
{
	const char *release = writer->machine->system.release;
	const char *architecture = arch_get(writer->machine->architecture)->uname;
	size_t start = out->count;
	if (feature == FEATURE_BUILD_ID && !writer->is_pipe)
		perfdata_sideband_add_build_ids(writer->sideband, 0, out);
	else if (feature == FEATURE_OSRELEASE && release)
		add_string(out, release);
	else if (feature == FEATURE_VERSION)
		add_string(out, PACKAGE " " VERSION);
	else if (feature == FEATURE_ARCH && architecture)
		add_string(out, architecture);
	else if (feature == FEATURE_NRCPUS) /* that exist, and that are online */
		buffer_add(out, (uint32_t[]){writer->cpu_count, writer->cpu_count}, 2 * sizeof(uint32_t));
	else if (feature == FEATURE_CMDLINE)
		add_command_line(writer, out);
	else if (feature == FEATURE_EVENT_DESC)
		add_event_description(writer, out);
	return out->count > start || (feature == FEATURE_BRANCH_STACK && writer->settings->sample_branches);
}

static void begin_pipe(const struct perfdata *writer, struct buffer *out)
{
	perfdata_add_u64(out, magic);
	perfdata_add_u64(out, 2 * sizeof(uint64_t));
	size_t start = perfdata_begin_record(out, RECORD_ATTR, 0);
	buffer_add(out, &writer->attribute, writer->attribute.size);
	add_event_id(out);
	perfdata_end_record(out, start);

	for (enum feature feature = 0; feature < FEATURES; feature++) {
		start = perfdata_begin_record(out, RECORD_FEATURE, 0);
		perfdata_add_u64(out, feature);
		if (add_feature(writer, feature, out)) {
			vector_extend_to(out, out->count + -out->count % 8);
			perfdata_end_record(out, start);
		} else {
			out->count = start;
		}
	}
	perfdata_sideband_add_build_ids(writer->sideband, RECORD_BUILD_ID, out);
}

static void begin_file(struct perfdata *writer, struct buffer *out)
{
	struct file_header *header = &writer->header;
	*header =
		(struct file_header){magic, sizeof *header, writer->attribute.size + sizeof(struct section)};
	buffer_add(out, header, sizeof *header);
	add_event_id(out);
	header->attributes = (struct section){out->count, header->attribute_size};
	buffer_add(out, &writer->attribute, writer->attribute.size);
	buffer_add(out, &(struct section){sizeof *header, sizeof(uint64_t)}, sizeof(struct section));
	header->data.offset = out->count;
}

/* After the records come a table with the place of each feature, and the features. */
static void end_file(struct perfdata *writer, struct buffer *out)
{
	struct file_header *header = &writer->header;
	uint64_t data_end = writer->destination->plain_size + out->count;
	header->data.size = data_end - header->data.offset;
	AUTO_BUFFER struct buffer contents = {0};
	struct section table[FEATURES];
	size_t count = 0;
	for (enum feature feature = 0; feature < FEATURES; feature++) {
		size_t start = contents.count;
		if (add_feature(writer, feature, &contents)) {
			header->features[0] |= 1U << feature;
			table[count++] = (struct section){start, contents.count - start};
		}
	}
	for (size_t i = 0; i < count; i++)
		table[i].offset += data_end + count * sizeof *table;
	buffer_add(out, table, count * sizeof *table);
	buffer_add(out, contents.at, contents.count);
	destination_rewrite_start(writer->destination, header, sizeof *header);
}

static void add_sample(const struct perfdata *writer, const struct sample *sample, struct buffer *out)
{
	uint64_t fields = writer->attribute.sample_type;
	size_t start =
		perfdata_begin_record(out, PERF_RECORD_SAMPLE,
				      sample->is_in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	perfdata_add_u64(out, sample->address);
	perfdata_add_ids(out, sample->thread);
	perfdata_add_u64(out, sample->time);
	if (fields & PERF_SAMPLE_CPU)
		buffer_add(out, (uint32_t[2]){(uint32_t)sample->cpu}, 2 * sizeof(uint32_t));
	perfdata_add_u64(out, sample->period);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		perfdata_add_u64(out, sample->chain_count);
		buffer_add(out, sample->chain, sample->chain_count * sizeof *sample->chain);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		perfdata_add_u64(out, sample->branch_count);
	/* A trace does not tell whether a branch was predicted, so neither flag is set. */
	for (size_t i = 0; i < sample->branch_count; i++)
		buffer_add(out,
			   &(struct perf_branch_entry){.from = sample->branches[i].from,
						       .to = sample->branches[i].to},
			   sizeof(struct perf_branch_entry));
	perfdata_end_record(out, start);
}

static void add_sideband(struct perfdata *writer, const struct sample *next)
{
	while (perfdata_sideband_add_next(writer->sideband, next, &writer->destination->own.bytes))
		destination_spill(writer->destination);
}

static void write_sample(void *context, const struct sample *sample)
{
	struct perfdata *writer = context;
	struct buffer *out = &writer->destination->own.bytes;
	if (!writer->has_begun && writer->is_pipe)
		begin_pipe(writer, out);
	else if (!writer->has_begun)
		begin_file(writer, out);
	writer->has_begun = true;
	add_sideband(writer, sample);
	add_sample(writer, sample, out);
	destination_spill(writer->destination);
}

static void finish_perfdata(void *context)
{
	struct perfdata *writer = context;
	add_sideband(writer, NULL);
	if (!writer->is_pipe)
		end_file(writer, &writer->destination->own.bytes);
}

static void free_perfdata(void *context)
{
	struct perfdata *writer = context;
	perfdata_sideband_free(writer->sideband);
	free(writer);
}

static bool check_for_trace(const struct recording_set *set, struct error *error)
{
	vector_each (recording, &set->recordings) {
		const char *name = (*recording)->name;
		if ((*recording)->source.read_transfers)
			return fail(
				error,
				"%s: perfdata needs every instruction, which a trace read from text does not give; convert the perf.data that the text came from",
				name);
		if (!(*recording)->streams.count && !recording_set_has_trace(set))
			return fail(
				error,
				"%s: perfdata is made from a trace, and this has none; give its samples to the tool as they are, or record with perf record -e intel_pt//u",
				name);
		if (!(*recording)->streams.count && (*recording)->source.read_samples)
			return fail(error,
				    "%s: perfdata is made from traces, and this has none; leave it out",
				    name);
	}
	return recording_set_has_instructions(set) ||
	       fail(error,
		    "%s: perfdata needs every branch, and this trace was recorded without them; record with perf record -e intel_pt//u",
		    set->recordings.at[0]->name);
}

const struct format perfdata_format = {
	.name = "perfdata",
	.purpose = "a trace as samples, for tools that read perf.data",
	.how_to_open =
		"give it to any tool that reads perf.data (for perf2bolt, make it with --sample-frames=0)",
	.needs = NEEDS_TRACE_SAMPLES,
	.is_binary = true,
	.check = check_for_trace,
	.samples = &(const struct sample_writer){open_perfdata, write_sample, finish_perfdata, free_perfdata},
};
