#include "input/perf/missing_files.h"

#include "base/text.h"
#include "input/folder.h"

#include <time.h>

static long number_of_lane(const struct perf_lane *lane)
{
	return name_thread_number(lane->parts.at->file->name);
}

/* perf writes a file for each CPU that it records, however many threads it has. */
static void check_folder(const struct perf_run *run, size_t cpu_count, struct warnings *warnings)
{
	const struct perf_lane *lanes = run->lanes.at + 1; /* the first is the file with the header */
	size_t present = run->lanes.count - 1;
	size_t expected = MAX(cpu_count, present ? (size_t)number_of_lane(&lanes[present - 1]) + 1 : 1);
	if (present >= expected)
		return;
	size_t first_missing = count_while(i, present, number_of_lane(&lanes[i]) == (long)i);
	AUTO_FREE char *folder = folder_of(run->headers.at[0]->file->name);
	AUTO_FREE char *others = format_text(" and %s more are", show_count(expected - present - 1).text);
	warnings_add(
		warnings, "damaged_input",
		"%sdata.%zu%s missing, so some CPUs lack their samples; copy the whole folder that perf record --threads wrote",
		folder, first_missing, expected - present > 1 ? others : " is");
}

/* When perf closed the file, in nanoseconds of local time; 0 if its name does not say. */
static uint64_t closing_time(const struct perf_header *header)
{
	uint64_t timestamp = name_timestamp(header->file->name);
	struct tm fields = {0};
	char digits[24];
	*put_decimal(digits, timestamp / 100) = '\0';
	if (!timestamp || !strptime(digits, "%Y%m%d%H%M%S", &fields))
		return 0;
	return (uint64_t)timegm(&fields) * SECOND + timestamp % 100 * (SECOND / 100);
}

/* How long after the earlier file the later one was closed; 0 if unknown. */
static uint64_t time_between(const struct perf_header *earlier, const struct perf_header *later)
{
	uint64_t start = closing_time(earlier), end = closing_time(later);
	return start && end > start ? end - start : 0;
}

static uint64_t duration_of(const struct perf_contents *contents)
{
	return contents->last_sample - contents->first_sample;
}

/* A pause in the samples alone proves nothing, since the program may have slept. But perf switches on time
 * even then, and a switch by size comes while samples do. A switch by signal can come at any moment. */
static bool lacks_file_between(const struct perf_header *earlier, const struct perf_header *later)
{
	const struct perf_contents *a = &earlier->contents, *b = &later->contents;
	bool have_samples = a->first_sample && b->first_sample;
	uint64_t pause =
		have_samples && b->first_sample > a->last_sample ? b->first_sample - a->last_sample : 0;
	uint64_t period = earlier->command.switch_period;
	if (period) /* if perf was only slow to switch, the samples go on */
		return time_between(earlier, later) >= period / 10 * 19 &&
		       (!have_samples || pause >= period / 2);
	return earlier->command.switch_size && !a->has_loss && !b->has_loss &&
	       pause / 4 > MAX(a->longest_pause, b->longest_pause) &&
	       pause >= MIN(duration_of(a), duration_of(b)) / 2 && MIN(a->sample_count, b->sample_count) >= 8;
}

static bool runs_command(const struct perf_header *header)
{
	vector_each (event, &header->events.list)
		if (perf_event_has(event, ATTR_ENABLE_ON_EXEC))
			return true;
	return false;
}

/* A command that perf ran starts with an exec, before any sample. */
static bool lacks_first_file(const struct perf_run *run)
{
	vector_each (header, &run->headers)
		if ((*header)->contents.has_exec || (*header)->contents.sample_count)
			return !(*header)->contents.has_exec && runs_command(*header) &&
			       !(*header)->command.deletes_old_files;
	return false;
}

/* A file that reached the size or the time for a switch was followed by another. */
static bool lacks_last_file(const struct perf_run *run)
{
	const struct perf_header *last = vector_last(&run->headers);
	const struct perf_command_line *command = &last->command;
	if (last->contents.has_exit || !last->contents.sample_count)
		return false;
	if (command->switch_size)
		return last->data_end - last->data_start >= command->switch_size;
	return command->switch_period && runs_command(last) && run->headers.count > 1 &&
	       time_between(run->headers.at[run->headers.count - 2], last) >= command->switch_period;
}

static void check_set(const struct perf_run *run, struct warnings *warnings)
{
	struct perf_header *const *headers = run->headers.at;
	for (size_t i = 1; i < run->headers.count; i++)
		if (perf_run_wants(run, headers[i]) && lacks_file_between(headers[i - 1], headers[i]))
			perf_report_hole_in_set(headers[i - 1]->file, headers[i]->file, warnings);
	if (!run->should_be_whole)
		return;
	if (lacks_first_file(run))
		warnings_add(
			warnings, "damaged_input",
			"%s: the files before it in its set are missing, with their samples and mappings; give all that perf record --switch-output wrote",
			headers[0]->file->name);
	if (lacks_last_file(run))
		warnings_add(
			warnings, "damaged_input",
			"%s: the files after it in its set are missing; give all that perf record --switch-output wrote, once it has ended",
			vector_last(&run->headers)->file->name);
}

void perf_report_hole_in_set(const struct file *earlier, const struct file *later, struct warnings *warnings)
{
	warnings_add(
		warnings, "damaged_input",
		"a file of the set is missing between %s and %s; give all that perf record --switch-output wrote",
		earlier->name, later->name);
}

void perf_report_missing_files(const struct perf_run *run, size_t cpu_count, struct warnings *warnings)
{
	const struct perf_header *first = run->headers.at[0];
	if (first->is_in_folder || run->lanes.count > 1)
		check_folder(run, cpu_count, warnings);
	else if (first->command.switches_output && !first->command.keeps_only_parts)
		check_set(run, warnings);
}
