/* Writes the table of functions for programs. People keep these files as baselines, so every later release
 * must read them: columns may be added, but a change of meaning needs a new format number. */
#include "analysis/compare/table.h"
#include "analysis/cost_order.h"
#include "output/format.h"

#include <inttypes.h>

static void add_field(struct buffer *out, const char *text)
{
	bool is_quoted = strpbrk(text, ",;\""), looks_like_formula = *text && strchr("=+-@' ", *text);
	buffer_printf(out, ",%s%s", is_quoted ? "\"" : "", looks_like_formula ? "'" : "");
	add_escaped(out, text, "\"", (const char *const[]){"\"\""});
	if (is_quoted)
		buffer_add_byte(out, '"');
}

/* Each function's self weight in each run, keyed by its index and the run's. */
static struct map add_up_by_run(const struct runs *runs)
{
	struct map weights = {0};
	for (size_t run = 0; run < runs->list.count; run++)
		vector_each (node, &runs->list.at[run].nodes)
			if (node->self)
				map_put(&weights, node->function, run)->value += node->self;
	return weights;
}

static void add_self_by_run(struct buffer *out, const struct runs *runs, const struct map *weights,
			    const struct function_cost *cost)
{
	uint64_t function = runs_find_function(runs, cost->name, cost->program);
	for (size_t run = 0; run < runs->list.count; run++)
		buffer_printf(out, "%c%" PRIu64, run ? '+' : ',', map_get(weights, function, run));
}

static bool write_csv(const struct results *results, struct destination *destination,
		      struct error *error UNUSED)
{
	struct buffer *out = &destination->own.bytes;
	const char *event = results->settings->is_event_a_clock ? NULL : results->settings->event;
	const char *selection = results->runs.selection;
	bool has_runs = results->runs.list.count > 1;
	struct map by_run = has_runs ? add_up_by_run(&results->runs) : (struct map){0};
	buffer_printf(
		out, "format,weight,function,program,calls,self,total,min_ns,median_ns,p99_ns,max_ns%s%s%s\n",
		event ? ",event" : "", has_runs ? ",self_by_run" : "", selection ? ",selection" : "");
	struct cost_rows rows = costs_sorted(&results->costs, results->settings->sort);
	vector_each (row, &rows) {
		const struct function_cost *cost = *row;
		const struct spread *calls = &cost->calls;
		const uint64_t numbers[] = {calls->count,  cost->self, cost->total, calls->min,
					    calls->median, calls->p99, calls->max};
		buffer_printf(out, "%d,%s", CSV_FORMAT, weight_names[results->settings->weight]);
		add_field(out, cost->name);
		add_field(out, cost->program);
		for (size_t i = 0; i < COUNT_OF(numbers); i++)
			buffer_printf(out, ",%" PRIu64, numbers[i]);
		if (event)
			add_field(out, event);
		if (has_runs)
			add_self_by_run(out, &results->runs, &by_run, cost);
		if (selection)
			add_field(out, selection);
		buffer_add_byte(out, '\n');
		destination_spill(destination);
	}
	vector_free(&rows);
	map_free(&by_run);
	return true;
}

const struct format csv_format = {
	.name = "csv",
	.suffixes = {".csv"},
	.purpose = "the same for programs, and for --baseline",
	.needs = NEEDS_COSTS | NEEDS_RUNS_IF_SEVERAL,
	.write = write_csv,
};
