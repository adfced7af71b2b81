#include "convert/source_analysis.h"

#include "analysis/weigh.h"
#include "convert/source_advice.h"
#include "symbols/dwarf/lines.h"
#include "symbols/main_program.h"

static bool decoder_may_count(const struct plan *plan)
{
	const struct options *options = plan->options;
	vector_each (recording, &plan->set->recordings)
		if (!(*recording)->streams.count || !(*recording)->trace.has_conditionals)
			return false;
	return plan->settings.has_calls && scale_of(&plan->settings) != SCALE_VALUES && !options->is_quick &&
	       selection_is_all(&plan->selection) && !options->call_filter.globs.count &&
	       !options->last_calls && !plan->settings.hides_frames;
}

bool source_analysis_plan(struct plan *plan, struct error *error)
{
	plan->settings.is_code_counted = plan->needs & NEEDS_SITES && decoder_may_count(plan);
	const char *name = plan->set->recordings.at[0]->name;
	if (plan->needs & NEEDS_COVERAGE && plan->ignores_trace)
		return fail_usage(
			error,
			"the weight %s is of samples, and lcov is of the trace; make them in separate runs",
			weight_names[plan->settings.weight]);
	if (!(plan->needs & (NEEDS_LINES | NEEDS_COVERAGE)) || !plan->settings.has_calls)
		return true;
	if (plan->options->is_quick)
		return fail_usage(error, "%s: costs by line need every branch; leave out --quick", name);
	return recording_set_has_instructions(plan->set) ||
	       fail(error,
		    "%s: costs by line need samples, or a trace with every branch, which text does not give; convert the "
		    "perf.data of perf record -e intel_pt//u",
		    name);
}

/* The programs that ran, each weighed by its count of instructions. */
static struct program_weights weigh_programs(const struct results *results)
{
	const struct programs *programs = results->set->programs;
	AUTO_FREE uint64_t *counts = allocate_zeroed(programs->all.count, sizeof *counts);
	vector_each (site, &results->code.sites.all)
		if ((*site)->program)
			counts[(*site)->program->index] += (*site)->runs;
	struct program_weights weights = {0};
	vector_each (program, &programs->all)
		if (counts[(*program)->index])
			program_weights_add(&weights, *program, counts[(*program)->index]);
	return weights;
}

static bool is_given_as(const struct program *program, const struct given_file *given)
{
	return build_id_matches(&program->file.build_id, &given->build_id) ||
	       (program->file.path && strcmp(program->file.path, given->path) == 0);
}

static bool cover(struct results *results, struct program *program, struct error *error)
{
	if (!program_has_lines(program))
		return fail(
			error,
			"%s has no debug information, without which lcov has no lines; build it with -g, or give its debug "
			"file with --debug-dir DIR",
			program->path);
	coverage_add(&results->coverage, program, &results->code.sites, &results->line_finder->sources);
	return true;
}

/* A library that was loaded and never called is covered too, with no line run. */
static bool cover_given(struct results *results, const struct given_file *given, struct error *error)
{
	bool is_found = false;
	vector_each (program, &results->set->programs->all) {
		if ((*program)->kind != PROGRAM_FILE)
			continue;
		if (strcmp((*program)->name, base_name(given->path)) == 0 ||
		    build_id_matches(&(*program)->build_id, &given->build_id))
			program_load(*program);
		if (!(*program)->is_loaded || !is_given_as(*program, given))
			continue;
		if (!cover(results, *program, error))
			return false;
		is_found = true;
	}
	return is_found ||
	       fail(error,
		    "--binary %s: lcov is for the programs that this option names, and no recorded process ran this build; -o summary:- lists those that ran",
		    given->path);
}

/* A program without debug info, such as a shell that started the real one, cannot be what is meant. */
static bool cover_obvious(struct results *results, struct error *error)
{
	struct program_weights all = weigh_programs(results), candidates = {0};
	vector_each (each, &all)
		if (!program_is_of_system(each->program) && program_has_lines(each->program))
			vector_push(&candidates, *each);
	struct program *program = NULL;
	if (candidates.count || all.count)
		program =
			main_program_choose(candidates.count ? &candidates : &all,
					    "choose the programs that lcov is for with --binary FILE", error);
	else
		error_set_as(ERROR_EMPTY, error, "%s: no selected instruction lies in a program",
			     results->set->recordings.at[0]->name);
	vector_free(&candidates);
	vector_free(&all);
	return program && cover(results, program, error);
}

static bool find_coverage(struct results *results, struct error *error)
{
	const struct finders *finders = &results->set->programs->finders;
	vector_each (given, &finders->binaries)
		if (!cover_given(results, given, error))
			return false;
	if (!finders->binaries.count && !cover_obvious(results, error))
		return false;
	coverage_finish(&results->coverage);
	return results->coverage.items.count ||
	       fail_empty(
		       error,
		       "%s: its debug information names no source file for lcov; build it from files, with -g",
		       results->coverage.programs.at[0]->path);
}

bool source_analysis_run(struct passes *passes, struct results *results, struct error *error)
{
	results->line_finder->hidden = results->settings->hides_frames ? &passes->hidden : NULL;
	if (results->needs & NEEDS_LINES)
		line_costs_add_up(&results->lines, &results->code, results->line_finder);
	if (results->needs & NEEDS_HOT_FUNCTIONS)
		results->hot_functions =
			hot_functions_pick(&results->code.sites, &passes->call_filter.patterns);
	if (results->needs & NEEDS_COVERAGE && !find_coverage(results, error))
		return false;
	source_advise(results);
	return true;
}
