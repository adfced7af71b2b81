#include "convert/baselines.h"

#include "analysis/compare/baseline_file.h"
#include "convert/conversion.h"
#include "input/folder.h"

struct loader {
	struct command *command;
	struct progress_display display;
	struct error *error;
};

static bool convert(const struct loader *loader, const char *path, struct runs *runs)
{
	const struct runs *known = &loader->command->baseline.runs;
	struct options options = *loader->command->options;
	options.inputs = (__typeof__(options.inputs)){&path, 1};
	options.outputs.count = 0;
	options.has_default_output = options.splits = options.shows_counts = false;
	options.settings.weight = known->list.count ? known->weight : options.settings.weight;

	struct command command;
	bool is_fine = command_open(&command, &options, loader->error);
	if (is_fine) {
		struct conversion conversion;
		command.is_for_baseline = true;
		is_fine = conversion_run(&conversion, &command, NULL, loader->display, loader->error);
		*runs = conversion.results.runs;
		conversion.results.runs = (struct runs){0};
		vector_each (warning, &conversion.warnings.list)
			if (strcmp(warning->code, "damaged_input") == 0)
				is_fine =
					fail(loader->error, "the baseline is damaged: %s", warning->message);
		conversion_free(&conversion);
	}
	command_close(&command);
	return is_fine;
}

/* What a baseline lacks would look like growth. */
static bool check_loss(const struct loader *loader, const char *path, const struct runs *runs)
{
	double threshold = loader->command->options->gates.max_regression;
	struct data_loss loss = {(char *)runs->loss, runs->loss_percent};
	if (threshold >= 0 && data_loss_could_hide(&loss, threshold))
		return fail(
			loader->error,
			"the baseline %s has %s, so a gate cannot trust its weights; convert it alone to see the "
			"warnings, and make a new one",
			path, runs->loss);
	if (threshold < 0 && data_loss_could_hide(&loss, 1))
		warnings_add(
			&loader->command->warnings, "incomplete_baseline",
			"the baseline %s has %s, which can look like growth; convert it alone to see the warnings",
			path, runs->loss);
	return true;
}

static bool check_weight(const struct loader *loader, const char *path, const struct runs *runs)
{
	struct command *command = loader->command;
	enum weight given = command->options->settings.weight;
	if (given != WEIGHT_DEFAULT && given != runs->weight)
		return fail_usage(
			loader->error,
			"--weight %s: the baseline %s is in %s; drop --weight, or make a new baseline",
			weight_names[given], path, weight_names[runs->weight]);
	return !command->baseline.name ||
	       baseline_check_alike(&command->baseline, runs, path, &command->warnings, loader->error);
}

/* A part of a program would always pass against the whole of it. */
static bool check_selection(const struct loader *loader, const char *path, const struct runs *runs)
{
	AUTO_FREE char *now = options_describe_selection(loader->command->options);
	if (strcmp(runs->selection ?: "", now) == 0)
		return true;
	if (runs->selection)
		return fail_usage(
			loader->error,
			"the baseline %s was made with %s, and this run with %s; give the same options, or make a new baseline",
			path, runs->selection, *now ? now : "no selection");
	if (!runs->lacks_stacks)
		return fail_usage(loader->error,
				  "the baseline %s was made without %s; drop %s, or make a new baseline",
				  path, now, now);
	warnings_add(
		&loader->command->warnings, "baseline_selection",
		"%s does not say that it was made with %s; if it was not, the comparison is wrong; make a new baseline with the same options",
		path, now);
	return true;
}

static bool load(const struct loader *loader, const char *path, bool is_stored)
{
	struct baseline *baseline = &loader->command->baseline;
	struct runs runs = {0};
	bool is_fine = (is_stored ? baseline_file_read(&runs, path, &loader->command->warnings, loader->error)
				  : convert(loader, path, &runs)) &&
		       check_weight(loader, path, &runs) && check_selection(loader, path, &runs) &&
		       check_loss(loader, path, &runs);
	if (is_fine) {
		runs_merge(&baseline->runs, &runs);
		baseline->name = baseline->name ?: copy_text(path);
	}
	runs_free(&runs);
	return is_fine;
}

/* The same run twice would make the noise seem smaller than it is. */
static bool is_repeated(const struct gates *gates, const char *const *path)
{
	struct stat status, other;
	for (const char *const *earlier = gates->baselines.at; earlier < path; earlier++)
		if (stat(*path, &status) == 0 && stat(*earlier, &other) == 0 && is_same_file(&status, &other))
			return true;
	return false;
}

/* Stored baselines come first, since they dictate the weight of the recordings. */
bool baselines_load(struct command *command, struct progress_display display, struct error *error)
{
	const struct gates *gates = &command->options->gates;
	struct loader loader = {command, display, error};
	size_t count = 0;
	for (int are_stored = 1; are_stored >= 0; are_stored--) {
		vector_each (path, &gates->baselines) {
			if ((path_has_type(*path, S_IFDIR) || is_recording(*path)) == are_stored ||
			    is_repeated(gates, path))
				continue;
			if (!load(&loader, *path, are_stored))
				return false;
			count++;
		}
	}
	if (count > 1) {
		AUTO_FREE char *first = command->baseline.name;
		command->baseline.name = format_text("%s and %zu more", first, count - 1);
	}
	return true;
}
