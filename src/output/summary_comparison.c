#include "output/summary_comparison.h"

#include "analysis/compare/wording.h"

#include <inttypes.h>

enum { LONGEST_PATH = 100 };

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static void add_text(struct buffer *out, const char *key, const char *text)
{
	buffer_printf(out, ", \"%s\": ", key);
	add_json_string(out, text);
}

static void add_path(struct buffer *out, const struct matched_graph *graph, uint32_t index, size_t most)
{
	const struct matched_node *node = &graph->nodes.at[index];
	if (node->parent != MATCHED_ROOT && most > 1) {
		add_path(out, graph, node->parent, most - 1);
		buffer_add_text(out, ", ");
	}
	add_json_string(out, matched_identity(&graph->functions.at[node->function])->shown_name);
}

static void add_cause(struct buffer *out, const struct results *results, const struct change *change)
{
	static const char *const kinds[] = {
		[CAUSE_CALL_COUNT] = "call_count", [CAUSE_CALL_COST] = "call_cost"};
	const struct comparison *comparison = results->verdict.comparison;
	const struct cause *cause = &change->cause;
	AUTO_BUFFER struct buffer reason = {0};
	wording_add_reason(&(struct wording){comparison, results->settings, &reason, buffer_add_text},
			   change);
	if (cause->kind) {
		add_text(out, "cause", kinds[cause->kind]);
		buffer_printf(out, ", \"calls_before\": %" PRIu64 ", \"calls_after\": %" PRIu64,
			      rounded(cause->calls[BEFORE]), rounded(cause->calls[AFTER]));
	}
	add_text(out, "reason", buffer_text(&reason));
	buffer_add_text(out, ", \"path\": [");
	if (cause->node != MATCHED_ROOT)
		add_path(out, &comparison->graph, cause->node, LONGEST_PATH);
	buffer_add_byte(out, ']');
}

static void add_change(struct buffer *out, const struct results *results, const struct change *change)
{
	const struct identity *identity = matched_identity(change->function);
	buffer_add_text(out, "\n      {\"function\": ");
	add_json_string(out, identity->shown_name);
	add_text(out, "program", identity->program);
	buffer_printf(out,
		      ", \"before\": %" PRIu64 ", \"after\": %" PRIu64 ", \"expected\": %" PRIu64
		      ", \"kind\": \"%s\", \"fails\": %s, \"significant\": %s, \"with_callees\": %s",
		      rounded(change->before), rounded(change->after), rounded(change->expected),
		      change_kind_names[change->kind], json_bool(change->fails),
		      json_bool(change->is_significant), json_bool(change->measure == MEASURE_TOTAL));
	add_cause(out, results, change);
	buffer_add_byte(out, '}');
}

static const char *verdict_name(const struct verdict *verdict)
{
	if (verdict->comparison->most_percent < 0)
		return "none";
	return verdict->is_comparison_void || comparison_fails(verdict->comparison) ? "fail" : "pass";
}

void summary_add_comparison(struct buffer *out, const struct results *results)
{
	const struct comparison *comparison = results->verdict.comparison;
	const struct change *whole = &comparison->whole;
	buffer_printf(out, "  \"comparison\": {\n    \"verdict\": \"%s\",\n    \"weight\": \"%s\",\n",
		      verdict_name(&results->verdict), weight_names[results->settings->weight]);
	buffer_printf(
		out, "    \"before\": %" PRIu64 ",\n    \"after\": %" PRIu64 ",\n    \"percent\": %.3f,\n",
		rounded(whole->before), rounded(whole->after), percent_change(whole->before, whole->after));
	buffer_printf(out, "    \"runs_before\": %zu,\n    \"runs_after\": %zu,\n",
		      comparison->graph.runs[BEFORE]->list.count, comparison->graph.runs[AFTER]->list.count);
	buffer_printf(out,
		      "    \"runs_needed\": %" PRIu64
		      ",\n    \"confidence_percent\": %d,\n    \"slowdown\": %.3f,\n",
		      comparison_fails(comparison) ? 0 : rounded(comparison->doubt.runs_needed),
		      whole->least < whole->most ? CONFIDENCE_PERCENT : 100,
		      comparison->noise.slowdown.factor);
	buffer_add_text(out, "    \"changes\": [");
	vector_each (change, &comparison->changes) {
		buffer_add_text(out, change == comparison->changes.at ? "" : ",");
		add_change(out, results, change);
	}
	buffer_add_text(out, comparison->changes.count ? "\n    ]\n  },\n" : "]\n  },\n");
}
