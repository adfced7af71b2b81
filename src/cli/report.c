#include "cli/report.h"

#include "base/text.h"
#include "cli/terminal.h"

#include <inttypes.h>

void report_error(const struct error *error)
{
	if (error_is_set(error))
		say("perfreel: %s", error->message);
	if (error->kind == ERROR_USAGE)
		say("See perfreel --help.");
}

void report_warnings(const struct warnings *warnings)
{
	vector_each (warning, &warnings->list)
		say("perfreel: warning: %s", warning->message);
}

static void report_counts(const struct results *results)
{
	const struct stats *stats = &results->stats;
	AUTO_FREE char *threads = format_text("%s thread%s", show_count(results->thread_count).text,
					      plural(results->thread_count));
	uint64_t samples = 0;
	vector_each (count, &stats->samples)
		samples += *count;
	if (stats->instructions)
		say("Decoded %s instructions and %s calls in %s.", show_count(stats->instructions).text,
		    show_count(stats->calls).text, threads);
	else if (stats->calls)
		say("Read %s calls in %s.", show_count(stats->calls).text, threads);
	if (samples)
		say("Read %s sample%s in %s.", show_count(samples).text, plural(samples), threads);
}

static void report_events(const struct results *results)
{
	const struct stats *stats = &results->stats;
	const char *chosen = results->settings->event;
	AUTO_BUFFER struct buffer others = {0};
	bool has_chosen = false;
	for (size_t i = 0; chosen && i < stats->samples.count; i++) {
		const char *name = results->set->sampled_events.at[i].name;
		if (strcmp(name, chosen) == 0)
			has_chosen = true;
		else if (stats->samples.at[i])
			buffer_printf(&others, "%s%s (%s)", others.count ? ", " : "", name,
				      show_count(stats->samples.at[i]).text);
	}
	if (has_chosen && others.count)
		say("Stacks are of the event %s; --event chooses another: %s.", chosen, buffer_text(&others));
}

static void report_thinning(const struct results *results)
{
	const struct threshold *threshold = &results->threshold;
	if (!results->slices.too_short)
		return;
	AUTO_BUFFER struct buffer ties = {0};
	if (!threshold_keeps_ties(threshold))
		buffer_add_text(&ties, ", and some just as long");
	say("Left out the slices shorter than %s%s (--min-duration=%" PRIu64 "ns): %s in all.",
	    show_duration(threshold->duration).text, buffer_text(&ties), threshold->duration,
	    show_count(results->slices.too_short).text);
}

static void report_output(const struct written_file *file, const struct slice_counts *slices)
{
	AUTO_BUFFER struct buffer line = {0};
	buffer_printf(&line, "Wrote %s (%s, %s",
		      strcmp(file->path, "-") != 0 ? file->path : "standard output", file->format->name,
		      show_size(file->size).text);
	if (format_has_slices(file->format))
		buffer_printf(&line, ", %s slice%s", show_count(slices->written).text,
			      plural(slices->written));
	if (format_has_slices(file->format) && slices->inferred)
		buffer_printf(&line, ", %s inferred", show_count(slices->inferred).text);
	const char *how = file->format->how_to_open;
	say("%s)%s%s", buffer_text(&line), how ? ": " : ".", how ? how : "");
}

static void report_program(const struct program_share *share)
{
	const struct program *program = share->program;
	const char *file = program->file.path;
	const char *names = program->debug_file.path ? program->debug_file.path : program->described_by;
	say("%6.1f%%  %s: %s%s%s%s%s", share->percent, program->path, program_status_name(program->status),
	    file ? " at " : "", file ? file : "", names ? ", with " : "", names ? names : "");
}

void report_results(const struct results *results)
{
	if (results->chosen_profiles.count && !results->profiles.targets.count)
		say("Profiling %s; --profile-for FILE picks another program.",
		    results->chosen_profiles.at[0]->path);
	report_counts(results);
	report_events(results);
	if (results->settings->is_verbose)
		vector_each (share, &results->resolution.programs)
			report_program(share);
	report_thinning(results);
	vector_each (file, &results->files)
		report_output(file, &results->slices);
}
