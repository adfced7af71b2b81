#include "output/results.h"

void results_init(struct results *results, const struct recording_set *set,
		  const struct output_settings *settings, unsigned needs)
{
	*results = (struct results){
		.set = set, .functions = &set->programs->functions, .settings = settings, .needs = needs};
	results->run_collector = (struct run_collector){set, settings};
	call_tree_init(&results->tree, results->functions, settings);
	function_costs_init(&results->costs, results->functions, settings);
	code_costs_init(&results->code, results->functions, settings, needs & NEEDS_SITE_TREE);
	results->line_finder = NEW(struct line_finder);
}

void results_add(struct results *results, const struct batch *batch)
{
	if (results->needs & NEEDS_CALL_TREE)
		call_tree_add(&results->tree, batch);
	if (results->needs & NEEDS_COSTS && !results->parallel_costs)
		function_costs_add(&results->costs, batch);
	if (results->needs & NEEDS_SITES)
		code_costs_add(&results->code, batch);
	if (results->needs & NEEDS_RUNS)
		run_collector_add(&results->run_collector, batch);
}

void results_finish(struct results *results)
{
	parallel_costs_finish(results->parallel_costs);
	results->parallel_costs = NULL;
	function_costs_finish(&results->costs);
	code_costs_finish(&results->code);
	if (results->needs & NEEDS_RUNS)
		run_collector_finish(&results->run_collector, &results->runs);
	results->resolution = symbol_resolution_measure(results->set->programs, &results->stats);
}

void results_free(struct results *results)
{
	vector_free(&results->outliers.tails);
	call_profiles_free(&results->outliers.profiles);
	tracks_free(&results->outliers.tracks);
	verdict_free(&results->verdict);
	runs_free(&results->runs);
	run_collector_free(&results->run_collector);
	parallel_costs_finish(results->parallel_costs);
	function_costs_deinit(&results->costs);
	call_tree_deinit(&results->tree);
	code_costs_deinit(&results->code);
	line_costs_free(&results->lines);
	vector_free(&results->hot_functions);
	coverage_free(&results->coverage);
	if (results->line_finder)
		sources_free(&results->line_finder->sources);
	free(results->line_finder);
	stats_free(&results->stats);
	stack_table_free(results->stacks);
	vector_free(&results->resolution.programs);
	vector_free(&results->files);
	vector_free(&results->chosen_profiles);
	profiles_free(&results->profiles);
}
