#include "input/perf/perf_data.h"

#include "base/text.h"
#include "input/perf/run.h"
#include "input/perf/sample.h"

/* A file, with what its first records tell of its place in a set. */
struct member {
	const struct input *input;
	struct perf_header *header;
	uint64_t first_time; /* 0 if none is to be seen */
	bool is_compressed, starts_stream;
	size_t family;	  /* the first member with the same events, host and command line */
	uint64_t rank[3]; /* within the family */
};

uint64_t perf_data_timestamp(const char *path)
{
	enum { DIGITS = 16 }; /* year to hundredth of a second */
	for (const char *dot = base_name(path); (dot = strchr(dot, '.')); dot++)
		if (strspn(dot + 1, "0123456789") == DIGITS)
			return strtoull(dot + 1, NULL, 10);
	return 0;
}

static uint64_t time_of(const struct perf_record *record)
{
	struct perf_sample sample;
	struct cursor body = record->body;
	if (record->type == PERF_RECORD_SAMPLE)
		return perf_sample_parse(&sample, record) ? sample.origin.time : 0;
	return record->type < RECORD_HEADER_ATTR
		       ? perf_events_take_origin(&record->header->events, &body).time
		       : 0;
}

static void look_inside(struct member *member, struct error *error)
{
	struct perf_part part = perf_part_of(member->header);
	struct perf_records records;
	struct perf_record record;
	perf_records_init(&records, &part, 1, NULL);
	while (!member->first_time && !member->is_compressed &&
	       perf_records_next_raw(&records, &record, error)) {
		struct cursor compressed = perf_record_compressed_bytes(&record);
		member->is_compressed = !compressed.overrun;
		member->starts_stream = member->is_compressed && starts_zstd_frame(compressed);
		member->first_time = time_of(&record);
	}
	perf_records_deinit(&records);
}

static void leave(struct member *member)
{
	if (member->header)
		perf_header_free(member->header);
	free(member->header);
	member->header = NULL;
}

static bool enrol(struct member *member, const struct input *input, struct warnings *warnings,
		  struct error *error)
{
	*member = (struct member){.input = input, .header = NEW(struct perf_header)};
	if (perf_header_read(member->header, input->file, warnings, error))
		look_inside(member, error);
	if (error_is_set(error))
		leave(member);
	return member->header;
}

/* A file that was not finished has no host or command line. */
static bool are_same_run(const struct perf_header *a, const struct perf_header *b)
{
	return !a->is_pipe && !b->is_pipe && !a->heads_folder && !b->heads_folder &&
	       a->events.index_by_id.count && a->events.id_hash == b->events.id_hash &&
	       a->events.list.count == b->events.list.count &&
	       a->events.list.at->sample_type == b->events.list.at->sample_type &&
	       (!a->host || !b->host || strcmp(a->host, b->host) == 0) &&
	       (!a->command_hash || !b->command_hash || a->command_hash == b->command_hash);
}

struct extent {
	uint64_t first_time, last_time;
	int32_t first_to_exec;
};

static struct extent measure(const struct member *member)
{
	struct extent extent = {UINT64_MAX, 0, NO_ID};
	struct perf_part part = perf_part_of(member->header);
	struct perf_records records;
	struct perf_record record;
	struct error ignored = {0}; /* the next pass meets it again */
	perf_records_init(&records, &part, 1, NULL);
	while (perf_records_next_raw(&records, &record, &ignored)) {
		uint64_t time = time_of(&record);
		extent.first_time = time ? MIN(extent.first_time, time) : extent.first_time;
		extent.last_time = MAX(extent.last_time, time);
		if (record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC &&
		    extent.first_to_exec == NO_ID)
			extent.first_to_exec = (int32_t)cursor_u32(&record.body);
	}
	perf_records_deinit(&records);
	return extent;
}

/* Clones of one virtual machine give equal ids, hosts and command lines. But their runs each start the same
 * process, or share more time than a set's files do, whose CPUs were only drained one after another. */
static bool do_overlap(const struct member *earlier, const struct member *later)
{
	struct extent a = measure(earlier), b = measure(later);
	return (a.first_to_exec != NO_ID && a.first_to_exec == b.first_to_exec) ||
	       (b.first_time < a.last_time &&
		b.first_time <= a.first_time + (a.last_time - a.first_time) / 2);
}

static bool continues(const struct member *earlier, const struct member *later)
{
	bool is_copy = later->first_time && later->first_time == earlier->first_time &&
		       later->input->file->size == earlier->input->file->size;
	return are_same_run(earlier->header, later->header) && !later->starts_stream && !is_copy &&
	       (earlier->header->switches_output || !do_overlap(earlier, later));
}

size_t perf_data_newest_set(const struct input *inputs, size_t count)
{
	struct member later = {0}, earlier;
	struct warnings ignored = {0};
	for (; count; count--) {
		struct error error = {0};
		if (!enrol(&earlier, &inputs[count - 1], &ignored, &error))
			continue;
		bool is_in_set = !later.header || continues(&earlier, &later);
		leave(&later);
		later = earlier;
		if (!is_in_set)
			break;
	}
	leave(&later);
	warnings_free(&ignored);
	return count;
}

static int by_rank(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = COMPARE(a->family, b->family);
	for (size_t i = 0; i < COUNT_OF(a->rank) && !order; i++)
		order = COMPARE(a->rank[i], b->rank[i]);
	return order ? order : strverscmp(a->input->path, b->input->path);
}

/* By their records if all show a time. Compressed ones cannot until their order is known, so then by
 * the timestamps in their names, or else with the start of the stream first and by when they were written. */
static void sort_members(struct member *members, size_t count)
{
	AUTO_FREE bool *lacks_time = allocate_zeroed(count, sizeof(bool));
	for (struct member *member = members; member < members + count; member++) {
		while (members + member->family != member &&
		       !are_same_run(members[member->family].header, member->header))
			member->family++;
		lacks_time[member->family] |= !member->first_time;
	}
	for (struct member *member = members; member < members + count; member++) {
		member->rank[0] = lacks_time[member->family] ? perf_data_timestamp(member->input->path)
							     : member->first_time;
		member->rank[1] = !member->starts_stream;
		member->rank[2] = modified_at(&member->input->status);
	}
	sort_items(members, count, sizeof *members, by_rank);
}

static void add_to_run(struct perf_run *run, struct member *member, struct warnings *warnings)
{
	const struct input *input = member->input;
	vector_push(&run->headers, member->header);
	vector_extend_to(&run->lanes, 1);
	vector_push(&run->lanes.at->parts, perf_part_of(member->header));
	vector_each (companion, &input->companions) {
		vector_push(&run->lanes, (struct perf_lane){0});
		vector_push(&vector_last(&run->lanes).parts,
			    (struct perf_part){member->header, companion->file, 0, companion->file->size});
	}
	if (input->kcore_folder)
		run->kcore_folder = input->kcore_folder;
	else if (member->header->heads_folder && !input->companions.count)
		warnings_add(
			warnings, "damaged_input",
			"%s: the files data.0, data.1... that perf record --threads wrote beside it are missing; copy the whole folder",
			input->file->name);
	member->header = NULL;
}

static bool read_run(struct recording_set *set, struct member *members, size_t count,
		     const struct input *only, struct error *error)
{
	while (only && count && members[count - 1].input != only)
		count--;
	if (!count)
		return true;
	struct perf_run *run = NEW(struct perf_run);
	run->only = only ? members[count - 1].header : NULL;
	for (size_t i = 0; i < count; i++)
		add_to_run(run, &members[i], set->warnings);
	return perf_run_index(run, set, error);
}

/* One unreadable file does not cost the others. Returns how many members there are. */
static size_t enrol_all(struct member *members, const struct input *const *inputs, size_t count,
			const struct input *only, struct warnings *warnings, struct error *error)
{
	size_t enrolled = 0;
	struct warnings of_others = {0};
	for (size_t i = 0; i < count && !error_is_set(error); i++) {
		struct error problem = {0};
		struct warnings *relevant = !only || inputs[i] == only ? warnings : &of_others;
		if (enrol(&members[enrolled], inputs[i], relevant, &problem))
			enrolled++;
		else if (inputs[i] == only || (!enrolled && i + 1 == count))
			*error = problem;
		else
			warnings_add(relevant, "damaged_input", "%s", problem.message);
	}
	warnings_free(&of_others);
	return enrolled;
}

bool perf_data_read(struct recording_set *set, const struct input *const *inputs, size_t count,
		    const struct input *only, struct error *error)
{
	AUTO_FREE struct member *members = allocate_zeroed(count, sizeof *members);
	count = enrol_all(members, inputs, count, only, set->warnings, error);
	sort_members(members, count);
	for (size_t start = 0, end = 1; start < count && !error_is_set(error); start = end++) {
		while (end < count && continues(&members[end - 1], &members[end]))
			end++;
		read_run(set, members + start, end - start, only, error);
	}
	for (size_t i = 0; i < count; i++)
		leave(&members[i]);
	return !error_is_set(error);
}
