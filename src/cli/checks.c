#include "cli/checks.h"

#include "base/file.h"
#include "cli/heap_profile.h"
#include "cli/spelling.h"
#include "sample/samples.h"

#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

/* A file, or for one that is yet to be, its folder and its name there. */
struct place {
	struct stat status;
	const char *name;
	bool is_known;
};

static struct place place_of_descriptor(int descriptor)
{
	struct place place = {.name = ""};
	place.is_known = fstat(descriptor, &place.status) == 0;
	return place;
}

static struct place place_of(const char *path, int dash)
{
	if (strcmp(path, "-") == 0)
		return place_of_descriptor(dash);
	AUTO_FREE char *folder = copy_text(path);
	struct place place = {0};
	bool exists = stat(path, &place.status) == 0;
	place.name = exists ? "" : base_name(path);
	place.is_known = exists || stat(dirname(folder), &place.status) == 0;
	return place;
}

static bool are_one(struct place a, struct place b)
{
	return a.is_known && b.is_known && !S_ISCHR(a.status.st_mode) && a.status.st_dev == b.status.st_dev &&
	       a.status.st_ino == b.status.st_ino && strcmp(a.name, b.name) == 0;
}

static bool is_side_input(const struct options *options, struct place place)
{
	const char *const others[] = {options->gates.baseline, options->search.vmlinux,
				      options->search.kallsyms};
	bool is_found = false;
	for (size_t i = 0; i < COUNT_OF(others); i++)
		is_found |= others[i] && are_one(place, place_of(others[i], -1));
	vector_each (path, &options->inputs)
		is_found |= are_one(place, place_of(*path, STDIN_FILENO));
	vector_each (path, &options->search.binaries)
		is_found |= are_one(place, place_of(*path, -1));
	return is_found && S_ISREG(place.status.st_mode);
}

bool check_output_paths(const struct options *options, const struct inputs *inputs, struct error *error)
{
	vector_each (output, &options->outputs) {
		struct place place = place_of(output->path, STDOUT_FILENO);
		if (is_side_input(options, place) || inputs_include(inputs, output->path))
			return fail(error,
				    "-o %s: that is an input, and would be overwritten; choose another name",
				    output->path);
		for (const struct output_request *other = options->outputs.at; other < output; other++)
			if (are_one(place, place_of(other->path, STDOUT_FILENO)))
				return fail(error,
					    "-o %s:%s and -o %s:%s go to the same place; give each its own",
					    other->format->name, other->path, output->format->name,
					    output->path);
	}
	return true;
}

bool check_for_terminals(const struct outputs *outputs, struct error *error)
{
	vector_each (output, &outputs->list)
		if (output->destination.columns && (output->format->is_binary || output->destination.is_gzip))
			return fail(
				error,
				"-o %s:%s: that is binary, and not for a terminal; name a file, or redirect it",
				output->format->name, output->destination.file.name);
	return true;
}

static bool weight_applies(enum weight weight, const struct catalog *catalog,
			   const struct sampled_event *event)
{
	bool has_trace = catalog_has_trace(catalog);
	if (weight >= WEIGHT_BYTES)
		return catalog_has_heap_profile(catalog);
	switch (weight) {
	case WEIGHT_TIME: return has_trace || (event && event->counts_time);
	case WEIGHT_INSTRUCTIONS:
	case WEIGHT_CALLS: return has_trace;
	default: return event || !has_trace;
	}
}

static unsigned needs_of(const struct options *options)
{
	unsigned needs = options->gates.baseline ? NEEDS_COSTS : 0;
	vector_each (output, &options->outputs)
		needs |= output->format->needs;
	return needs;
}

static bool traces_branches(const struct catalog *catalog)
{
	vector_each (recording, &catalog->recordings)
		if ((*recording)->source.read_transfers ||
		    ((*recording)->streams.count && (*recording)->trace.has_branches))
			return true;
	return false;
}

bool settle_weight(struct options *options, const struct catalog *catalog, struct error *error)
{
	struct output_settings *settings = &options->settings;
	if (settings->weight == WEIGHT_DEFAULT && !options->event && catalog_has_heap_profile(catalog))
		settings->weight = WEIGHT_BYTES;
	if (settings->weight >= WEIGHT_BYTES)
		options->event = weight_names[settings->weight];
	const struct sampled_event *event = samples_main_event(catalog, options->event);
	bool has_trace = catalog_has_trace(catalog),
	     adds_up = needs_of(options) & (NEEDS_CALL_TREE | NEEDS_COSTS);
	if (settings->weight == WEIGHT_DEFAULT)
		settings->weight = traces_branches(catalog) || (has_trace && !(event && adds_up))
					   ? WEIGHT_TIME
					   : WEIGHT_PERIOD;
	options->ignores_trace = has_trace && adds_up && event && settings->weight > WEIGHT_CALLS;
	if (options->ignores_trace && needs_of(options) & (NEEDS_CODE | NEEDS_PROFILE))
		return fail(
			error,
			"the weight %s is of samples, and a listing or a profile is of the trace; make them in separate runs",
			weight_names[settings->weight]);
	settings->has_calls = has_trace && settings->weight <= WEIGHT_CALLS;
	settings->event =
		event && !settings->has_calls && settings->weight < WEIGHT_BYTES ? event->name : NULL;
	settings->weighs_time = settings->weight == WEIGHT_TIME ||
				(settings->weight == WEIGHT_PERIOD && event && event->counts_time);
	const char *name = catalog->recordings.at[0]->name;
	if (weight_applies(settings->weight, catalog, event))
		return true;

	AUTO_BUFFER struct buffer list = {0};
	for (enum weight weight = WEIGHT_DEFAULT + 1; weight < WEIGHTS; weight++)
		if (weight_applies(weight, catalog, event))
			buffer_printf(&list, "%s%s", list.count ? ", " : "", weight_names[weight]);
	return fail(error, "%s: the weight %s%s does not apply to it; those that do are: %s", name,
		    weight_names[settings->weight], options->gates.baseline ? ", the baseline's," : "",
		    buffer_text(&list));
}

bool check_kind(const struct options *options, const struct catalog *catalog, struct error *error)
{
	bool has_packets = false;
	vector_each (recording, &catalog->recordings)
		has_packets |= (*recording)->streams.count > 0;
	const char *name = catalog->recordings.at[0]->name,
		   *remedy = "record with perf record -e intel_pt//u";
	if (options->lists_code && !has_packets)
		return fail(error, "%s: a listing needs Intel PT, and it has none; %s", name, remedy);
	if (options->notes_counts && !catalog_has_trace(catalog))
		return fail(error, "%s: --slice-counts needs a trace, and it has only samples; %s", name,
			    remedy);
	return true;
}

static bool refuse_focus(const struct focus *focus, const char *name, struct error *error)
{
	const char *glob = focus->request->globs.at[0];
	struct spelling spelling = {glob};
	for (function_id function = 0; function < focus->functions->count; function++)
		if (focus_has_met(focus, function))
			spelling_offer(&spelling, function_name(focus->functions, function));
	AUTO_FREE char *hint = spelling_hint(&spelling, "");
	return fail(error,
		    "%s: nothing to convert: no call matches --function %s (-o functions:- lists them)%s",
		    name, glob, hint);
}

static bool refuse_selection(const struct passes *passes, const char *name, struct error *error)
{
	enum { MOST_THREADS_NAMED = 6, SECOND = 1000000000 };
	const struct catalog *catalog = passes->catalog;
	uint64_t start = passes->options->settings.start_time;
	AUTO_BUFFER struct buffer threads = {0};
	for (size_t i = 0; i < MIN(catalog->threads.count, MOST_THREADS_NAMED); i++) {
		const struct thread *thread = catalog->threads.at[i];
		if (thread->tid < 0)
			continue;
		buffer_printf(&threads, "%s%s %d/%d", threads.count ? ", " : "", thread_name(thread),
			      thread->process->pid, thread->tid);
	}
	return fail(
		error,
		"%s: nothing to convert: the selection (--time, --pid, --tid, --comm, --cpu) is empty; the "
		"recording starts at %" PRIu64 ".%09" PRIu64 " and has the threads %s%s%s",
		name, start / SECOND, start % SECOND, buffer_text(&threads),
		catalog->threads.count > MOST_THREADS_NAMED ? " and more" : "",
		passes->options->selection.cpus.count ? "; one made with --per-thread knows no CPUs" : "");
}

bool check_for_content(const struct passes *passes, const struct results *results, struct error *error)
{
	const struct tally *tally = &results->tally;
	const char *name = passes->catalog->recordings.at[0]->name;
	bool is_whole = selection_is_all(&passes->options->selection);
	bool has_content = is_whole && (tally->instructions || tally->calls || tally->returns);
	vector_each (count, &tally->samples)
		has_content |= *count > 0;
	if (!has_content && !tally->instructions && !tally->calls && tally->gaps[GAP_MISSING_CODE])
		return fail(error,
			    "%s: nothing to convert, since none of the code that ran was found; "
			    "give the programs with --symfs DIR or --binary FILE",
			    name);
	has_content |= results->thread_count > 0; /* with only marks, or without a count of instructions */
	if (!has_content && is_whole)
		return fail(error,
			    "%s: nothing to convert: it holds no samples, and no trace that can be decoded; "
			    "record with perf record -g, or perf record -e intel_pt//u",
			    name);
	if (!has_content)
		return refuse_selection(passes, name, error);
	return !passes->options->focus.globs.count || passes->focus.match_count ||
	       refuse_focus(&passes->focus, name, error);
}
