#include "input/perf/perf_data.h"

#include "base/text.h"
#include "input/folder.h"
#include "input/perf/run.h"
#include "input/perf/sample.h"

/* A file, with what its first records tell of its place in a set. */
struct member {
	const struct input *input;
	struct perf_header *header;
	uint64_t first_time; /* 0 if no record has one, or they are compressed */
	bool is_compressed, starts_stream;
	size_t group;	  /* the index of the first member with the same events, host and command line */
	uint64_t rank[3]; /* the keys by which a group is sorted */
};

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

static void read_first_records(struct member *member, struct error *error)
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
		member->header->is_from_perf_stat |= record.type == RECORD_STAT_CONFIG;
	}
	perf_records_deinit(&records);
}

static void close_member(struct member *member)
{
	if (member->header)
		perf_header_free(member->header);
	free(member->header);
	member->header = NULL;
}

static bool open_member(struct member *member, const struct input *input, struct warnings *warnings,
			struct error *error)
{
	*member = (struct member){.input = input, .header = NEW(struct perf_header)};
	if (perf_header_read(member->header, input->file, warnings, error))
		read_first_records(member, error);
	if (member->header->is_from_perf_stat)
		error_set_as(
			ERROR_EMPTY, error,
			"%s: perf stat record wrote it, so it holds counts and no samples; read it with perf stat report, or record with perf record",
			input->file->name);
	if (error_is_set(error))
		close_member(member);
	return member->header;
}

/* A file that was not finished has no host or command line. */
static bool are_same_run(const struct perf_header *a, const struct perf_header *b)
{
	return !a->is_pipe && !b->is_pipe && !a->is_in_folder && !b->is_in_folder &&
	       a->events.index_by_id.count && a->events.id_hash == b->events.id_hash &&
	       a->events.list.count == b->events.list.count &&
	       a->events.list.at->sample_type == b->events.list.at->sample_type &&
	       (!a->host || !b->host || strcmp(a->host, b->host) == 0) &&
	       (!a->command.hash || !b->command.hash || a->command.hash == b->command.hash);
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

/* Two runs on clones of one virtual machine have equal ids, hosts and command lines. They are told from the
 * files of a set in that both exec the same pid, or overlap much in time. A set's files overlap only a
 * little, because perf empties one CPU's buffer after another. */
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
	       (earlier->header->command.switches_output || !do_overlap(earlier, later));
}

size_t perf_data_newest_set(const struct input *inputs, size_t count)
{
	struct member later = {0}, earlier;
	struct warnings ignored = {0};
	for (; count; count--) {
		struct error error = {0};
		if (!open_member(&earlier, &inputs[count - 1], &ignored, &error))
			continue;
		bool is_in_set = !later.header || continues(&earlier, &later);
		close_member(&later);
		later = earlier;
		if (!is_in_set)
			break;
	}
	close_member(&later);
	warnings_free(&ignored);
	return count;
}

static int by_rank(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = COMPARE(a->group, b->group);
	for (size_t i = 0; i < COUNT_OF(a->rank) && !order; i++)
		order = COMPARE(a->rank[i], b->rank[i]);
	return order ? order : strverscmp(a->input->path, b->input->path);
}

/* Puts the files of each run together, in the order of their first records. Compressed records cannot be read
 * until that order is known, so such files go by the timestamps in their names. Failing that, the file that
 * starts the zstd stream is first, and the others go by their dates. */
static void sort_members(struct member *members, size_t count)
{
	AUTO_FREE bool *lacks_time = allocate_zeroed(count, sizeof(bool));
	for (struct member *member = members; member < members + count; member++) {
		while (members + member->group != member &&
		       !are_same_run(members[member->group].header, member->header))
			member->group++;
		lacks_time[member->group] |= !member->first_time;
	}
	for (struct member *member = members; member < members + count; member++) {
		member->rank[0] =
			lacks_time[member->group] ? name_timestamp(member->input->path) : member->first_time;
		member->rank[1] = !member->starts_stream;
		member->rank[2] = modified_at(&member->input->status);
	}
	sort_items(members, count, sizeof *members, by_rank);
}

static void add_to_run(struct perf_run *run, struct member *member)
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
	member->header = NULL;
}

static void use_unpacked(struct perf_part *part, const struct file *unpacked)
{
	if (unpacked)
		*part = (struct perf_part){part->header, unpacked, 0, unpacked->size};
}

/* `only` is the last of the run's files. The others are all that precede it, or just the one read last. */
static void continue_split(struct perf_run *run, struct perf_split *split, const struct member *members,
			   size_t count, struct warnings *warnings, struct error *error)
{
	bool follows = count == 2 && members->input == split->last;
	if (!follows)
		perf_split_restart(split);
	if (!follows && count > 1)
		return;
	split->last = NULL;
	if (!perf_split_advance(split, vector_last(&run->headers), members[count - 1].is_compressed, warnings,
				error))
		return;
	use_unpacked(run->lanes.at->parts.at, split->unpacked_before);
	use_unpacked(&vector_last(&run->lanes.at->parts), split->unpacked_last);
	split->last = members[count - 1].input;
	run->split = split;
}

static bool read_run(struct recording_set *set, struct member *members, size_t count, struct split *split,
		     struct error *error)
{
	const struct input *only = split ? split->only : NULL;
	for (size_t i = 1; split && i < count; i++)
		map_put(&split->perf->earlier, (uintptr_t)members[i].input, 0)->pointer =
			(void *)members[i - 1].input;
	while (only && count && members[count - 1].input != only)
		count--;
	if (!count)
		return true;
	struct perf_run *run = NEW(struct perf_run);
	run->only = only ? members[count - 1].header : NULL;
	run->should_be_whole = !only && (count > 1 || !members->input->is_named);
	for (size_t i = 0; i < count; i++)
		add_to_run(run, &members[i]);
	if (split)
		continue_split(run, split->perf, members, count, set->warnings, error);
	return perf_run_index(run, set, error);
}

/* Returns how many were opened. A file with an unreadable header is a warning, unless no other is left. */
static size_t open_members(struct member *members, const struct input *const *inputs, size_t count,
			   const struct input *only, struct warnings *warnings, struct error *error)
{
	size_t opened = 0;
	struct warnings of_others = {0};
	for (size_t i = 0; i < count && !error_is_set(error); i++) {
		struct error problem = {0};
		struct warnings *relevant = !only || inputs[i] == only ? warnings : &of_others;
		if (open_member(&members[opened], inputs[i], relevant, &problem))
			opened++;
		else if (inputs[i] == only || (!opened && i + 1 == count))
			*error = problem;
		else
			warnings_add(relevant, problem.kind == ERROR_EMPTY ? "no_samples" : "damaged_input",
				     "%s", problem.message);
	}
	warnings_free(&of_others);
	return opened;
}

static bool read_inputs(struct recording_set *set, const struct input *const *inputs, size_t count,
			struct split *split, struct error *error)
{
	AUTO_FREE struct member *members = allocate_zeroed(count, sizeof *members);
	count = open_members(members, inputs, count, split ? split->only : NULL, set->warnings, error);
	sort_members(members, count);
	for (size_t start = 0, end = 1; start < count && !error_is_set(error); start = end++) {
		while (end < count && continues(&members[end - 1], &members[end]))
			end++;
		read_run(set, members + start, end - start, split, error);
	}
	for (size_t i = 0; i < count; i++)
		close_member(&members[i]);
	return !error_is_set(error);
}

bool perf_data_read(struct recording_set *set, const struct input *const *inputs, size_t count,
		    struct split *split, struct error *error)
{
	if (!split)
		return read_inputs(set, inputs, count, NULL, error);
	if (!split->perf)
		split->perf = NEW(struct perf_split);
	const struct input *pair[] = {map_get_pointer(&split->perf->earlier, (uintptr_t)split->only, 0),
				      split->only};
	if (split->perf->is_sorted && !pair[0])
		return read_inputs(set, &split->only, 1, split, error);
	if (split->perf->is_sorted && pair[0] == split->perf->last)
		return read_inputs(set, pair, 2, split, error);
	return split->perf->is_sorted = read_inputs(set, inputs, count, split, error);
}
