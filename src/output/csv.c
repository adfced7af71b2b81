/* Writes the table of functions for programs. People keep these files as baselines, so every later release
 * must read them: columns may be added, but a change of meaning needs a new format number. */
#include "analysis/baseline.h"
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

static bool write_csv(const struct results *results, struct destination *destination,
		      struct error *error UNUSED)
{
	struct buffer *out = &destination->own.bytes;
	const char *event = results->settings->is_event_a_clock ? NULL : results->settings->event;
	buffer_printf(out,
		      "format,weight,function,program,calls,self,total,min_ns,median_ns,p99_ns,max_ns%s\n",
		      event ? ",event" : "");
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
		buffer_add_byte(out, '\n');
		destination_spill(destination);
	}
	vector_free(&rows);
	return true;
}

const struct format csv_format = {
	.name = "csv",
	.suffixes = {".csv"},
	.purpose = "the same for programs, and for --baseline",
	.needs = NEEDS_COSTS,
	.write = write_csv,
};
