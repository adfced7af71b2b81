/* A recording in another form has no mark that names its origin, but it has the same samples: the same
 * addresses at the same microseconds. So one recording is taken to be made from another if that one holds its
 * first and last samples. A trace has no samples to compare, so there the threads and the time must agree. */
#include "input/duplicates.h"

#include "base/progress.h"
#include "input/folder.h"
#include "input/reader.h"

enum { MICROSECOND = 1000, PAGE_MASK = 0xfff, END_SAMPLES = 16, BLOCK = 1 << 16 };

static void warn_of_duplicate(struct warnings *warnings, const char *name, const char *what, const char *kept)
{
	warnings_add(warnings, "duplicate_input", "%s is left out, since it is %s %s", name, what, kept);
}

/* Files of a set can be equal without being copies, if nothing ran while they were written. */
static bool have_other_timestamps(const struct input *a, const struct input *b)
{
	uint64_t of_a = name_timestamp(a->path), of_b = name_timestamp(b->path);
	return of_a && of_b && of_a != of_b;
}

/* A file that cannot be read is no copy; its reader will report the error. */
static bool is_start_of(const struct file *part, const struct file *whole)
{
	AUTO_FREE char *bytes = reallocate(NULL, 2, BLOCK);
	struct error ignored = {0};
	for (uint64_t offset = 0; offset < part->size; offset += BLOCK) {
		size_t size = (size_t)MIN(BLOCK, part->size - offset);
		if (!file_read(part, offset, bytes, size, &ignored) ||
		    !file_read(whole, offset, bytes + BLOCK, size, &ignored) ||
		    memcmp(bytes, bytes + BLOCK, size) != 0)
			return false;
	}
	return true;
}

/* The files of a set begin with the same header, so this reaches well into their records. */
struct file_start {
	const struct input *input;
	size_t size;
	char bytes[4096];
};

/* A file comes just before those that it is the start of. Of equal ones, the first input comes last. */
static int by_bytes(const void *left, const void *right)
{
	const struct file_start *a = left, *b = right;
	int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
	if (!order)
		order = COMPARE(a->input->file->size, b->input->file->size);
	return order ? order : COMPARE(b->input, a->input);
}

static const struct input *find_original(const struct file_start *start, const struct file_start *end)
{
	const struct input *input = start->input;
	for (const struct file_start *other = start + 1;
	     other < end && memcmp(start->bytes, other->bytes, start->size) == 0; other++)
		if (input->companions.count <= other->input->companions.count &&
		    !have_other_timestamps(input, other->input) &&
		    is_start_of(input->file, other->input->file))
			return other->input;
	return NULL;
}

struct inputs inputs_without_copies(const struct inputs *inputs, struct warnings *warnings)
{
	size_t count = inputs->list.count;
	AUTO_FREE struct file_start *starts = allocate_zeroed(count, sizeof *starts);
	AUTO_FREE const struct input **originals = allocate_zeroed(count, sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		const struct file *file = inputs->list.at[i].file;
		starts[i].input = &inputs->list.at[i];
		starts[i].size = (size_t)MIN(sizeof starts->bytes, file->size);
		file_read(file, 0, starts[i].bytes, starts[i].size, &(struct error){0});
	}
	sort_items(starts, count, sizeof *starts, by_bytes);
	for (const struct file_start *start = starts; start < starts + count; start++)
		originals[start->input - inputs->list.at] = find_original(start, starts + count);

	struct inputs distinct = {0};
	for (size_t i = 0; i < count; i++) {
		const struct file *file = inputs->list.at[i].file;
		if (originals[i])
			warn_of_duplicate(warnings, file->name,
					  file->size < originals[i]->file->size ? "a partial copy of"
										: "a copy of",
					  originals[i]->file->name);
		else
			vector_push(&distinct.list, inputs->list.at[i]);
	}
	return distinct;
}

/* What stays of a sample in every form: text has microseconds, and offsets in place of addresses. */
struct sample_key {
	uint64_t microsecond, page_offset;
};

struct candidate {
	const struct recording *recording;
	const struct input *input;
	VECTOR(const struct thread *) threads;
	bool is_dropped;

	bool has_read_ends;
	uint64_t sample_count, last_time;
	struct sample_key ends[2 * END_SAMPLES]; /* its first samples, then its last in a ring */
	bool has_addresses;
	bool has_other_events; /* than those that perf makes from a trace */
};

struct candidates {
	struct candidate *at;
	size_t count, capacity;
};

static void ignore_time(void *context UNUSED, uint64_t time UNUSED)
{
}

static void read_samples(const struct recording *recording, bool (*take)(void *, const struct sample *),
			 void *context)
{
	if (recording->source.read_samples)
		recording->source.read_samples(
			recording->source.reader,
			(struct sample_sink){.take = take, .settle = ignore_time, .context = context},
			&(struct progress){0}, &(struct error){0});
}

static struct sample_key key_of(const struct sample *sample)
{
	return (struct sample_key){sample->time / MICROSECOND, sample->address & PAGE_MASK};
}

static bool keep_ends(void *context, const struct sample *sample)
{
	struct candidate *candidate = context;
	uint64_t index = candidate->sample_count++;
	candidate->ends[index < END_SAMPLES ? index : END_SAMPLES + index % END_SAMPLES] = key_of(sample);
	candidate->last_time = MAX(candidate->last_time, sample->time);
	candidate->has_addresses |= sample->address != 0;
	const char *event = candidate->recording->set->sampled_events.at[sample->event].name;
	candidate->has_other_events |= !starts_with(event, "instructions") && !starts_with(event, "branches");
	return true;
}

static void read_ends(struct candidate *candidate)
{
	if (!candidate->has_read_ends)
		read_samples(candidate->recording, keep_ends, candidate);
	candidate->has_read_ends = true;
}

struct sample_search {
	struct map is_missing; /* by key: one of the two values below */
	size_t missing_count;
	uint64_t address_mask;
};

enum { KEY_FOUND = 1, KEY_MISSING };

static bool tick_off(void *context, const struct sample *sample)
{
	struct sample_search *search = context;
	struct sample_key key = key_of(sample);
	struct map_entry *entry =
		map_probe(&search->is_missing, key.microsecond, key.page_offset & search->address_mask);
	if (entry->value == KEY_MISSING) {
		entry->value = KEY_FOUND;
		search->missing_count--;
	}
	return search->missing_count;
}

static bool holds_samples_of(struct candidate *whole, const struct candidate *part)
{
	read_ends(whole);
	if (!part->sample_count || part->last_time / MICROSECOND > whole->last_time / MICROSECOND)
		return false;
	struct sample_search search = {.address_mask = part->has_addresses ? PAGE_MASK : 0};
	for (size_t i = 0; i < MIN(part->sample_count, COUNT_OF(part->ends)); i++)
		map_put(&search.is_missing, part->ends[i].microsecond, part->ends[i].page_offset)->value =
			KEY_MISSING;
	search.missing_count = search.is_missing.count;
	read_samples(whole->recording, tick_off, &search);
	map_free(&search.is_missing);
	return !search.missing_count;
}

static bool has_threads_of(const struct candidate *whole, const struct candidate *part)
{
	vector_each (thread, &part->threads)
		if ((*thread)->tid > 0 && !recording_thread(whole->recording, (*thread)->tid, -1, 0))
			return false;
	return true;
}

static bool has_equal_trace(const struct recording *a, const struct recording *b)
{
	if (a->streams.count != b->streams.count)
		return false;
	for (size_t i = 0; i < a->streams.count; i++)
		if (a->streams.at[i].size != b->streams.at[i].size ||
		    a->streams.at[i].tsc_reference != b->streams.at[i].tsc_reference)
			return false;
	return true;
}

/* The side-band records of a trace come a little before or after the trace itself. */
static bool was_traced_at(const struct recording *recording, uint64_t time)
{
	return time + SECOND >= recording->sideband_times.start &&
	       time <= recording->sideband_times.end + SECOND;
}

/* Whether `part` holds nothing that `whole` lacks. The cheap tests come first. */
static bool contains(struct candidate *whole, struct candidate *part)
{
	const struct recording *a = whole->recording, *b = part->recording;
	bool may_be_one_run = (!a->run_id || !b->run_id || a->run_id == b->run_id) &&
			      !have_other_timestamps(whole->input, part->input);
	if (b->streams.count)
		return may_be_one_run && has_equal_trace(a, b) && has_threads_of(whole, part);
	if (!b->first_time) /* there is nothing to compare, so it is used only if the user named it */
		return !part->input->is_named && part->input->reader->is_text &&
		       (a->first_time || a->streams.count);

	uint64_t a_start = a->first_time / MICROSECOND, b_start = b->first_time / MICROSECOND;
	if (a_start > b_start || (a_start < b_start && !has_threads_of(whole, part)))
		return false; /* if they start together, one may be text without ids */
	if (b->source.read_transfers)
		return a->streams.count ? was_traced_at(a, b->first_time)
					: a->source.read_transfers && a_start == b_start &&
						  has_threads_of(whole, part);
	read_ends(part);
	/* Samples are only drawn over a trace, and add nothing to its weights. So the user may have both. */
	if (a->streams.count && !part->has_other_events)
		return !part->input->is_named && was_traced_at(a, b->first_time);
	return may_be_one_run && holds_samples_of(whole, part);
}

/* Of two that contain each other: text is the poorer form, and perf inject makes a file larger. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (a->input->reader->is_text != b->input->reader->is_text)
		return b->input->reader->is_text;
	return a->input->file->size != b->input->file->size ? a->input->file->size > b->input->file->size
							    : a < b;
}

static const struct candidate *find_origin(struct candidates *all, struct candidate *part)
{
	vector_each (whole, all)
		if (whole != part && !whole->is_dropped && contains(whole, part) &&
		    (is_better(whole, part) || !contains(part, whole)))
			return whole;
	return NULL;
}

static struct candidates list_candidates(const struct inputs *inputs, const struct recording_set *set)
{
	struct candidates all = {0};
	struct map by_recording = {0};
	vector_each (recording, &set->recordings)
		vector_each (input, &inputs->list)
			if (strcmp(input->file->name, (*recording)->name) == 0) {
				vector_push(&all, (struct candidate){*recording, input});
				map_put(&by_recording, (uintptr_t)*recording, 0)->value = all.count;
				break;
			}
	vector_each (thread, &set->threads) {
		uint64_t number = map_get(&by_recording, (uintptr_t)(*thread)->recording, 0);
		if (number)
			vector_push(&all.at[number - 1].threads, *thread);
	}
	map_free(&by_recording);
	return all;
}

bool inputs_drop_derived(struct inputs *inputs, const struct recording_set *set, struct warnings *warnings)
{
	if (set->recordings.count < 2)
		return false;
	struct candidates all = list_candidates(inputs, set);
	AUTO_FREE bool *is_dropped = allocate_zeroed(inputs->list.count, sizeof(bool));
	vector_each (part, &all) {
		const struct candidate *origin = find_origin(&all, part);
		if (!origin)
			continue;
		part->is_dropped = is_dropped[part->input - inputs->list.at] = true;
		bool is_certain = part->recording->first_time || part->recording->streams.count;
		warn_of_duplicate(warnings, part->recording->name,
				  is_certain ? "the same recording as"
					     : "text without times, which may be made from",
				  origin->recording->name);
	}
	vector_each (candidate, &all)
		vector_free(&candidate->threads);
	vector_free(&all);

	size_t count = inputs->list.count;
	inputs->list.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!is_dropped[i])
			inputs->list.at[inputs->list.count++] = inputs->list.at[i];
	return inputs->list.count < count;
}
