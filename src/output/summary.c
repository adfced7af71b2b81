/* Writes the summary, one JSON object. Scripts depend on its keys: add to them, but never change one. */
#include "base/text.h"
#include "output/format.h"
#include "output/summary_comparison.h"

#include <inttypes.h>

static void add_count(struct buffer *out, const char *key, uint64_t count)
{
	buffer_printf(out, "  \"%s\": %" PRIu64 ",\n", key, count);
}

static void add_member(struct buffer *out, const char *key, uint64_t count)
{
	if (vector_last(out) != '{')
		buffer_add_text(out, ", ");
	add_json_string(out, key);
	buffer_printf(out, ": %" PRIu64, count);
}

static void add_samples(struct buffer *out, const struct results *results)
{
	const struct stats *stats = &results->stats;
	uint64_t total = 0;
	vector_each (count, &stats->samples)
		total += *count;
	add_count(out, "samples", total);
	buffer_add_text(out, "  \"events\": {");
	for (size_t i = 0; i < stats->samples.count; i++)
		if (stats->samples.at[i])
			add_member(out, results->set->sampled_events.at[i].name, stats->samples.at[i]);
	buffer_add_text(out, "},\n");
}

static void add_gaps_and_marks(struct buffer *out, const struct stats *stats)
{
	buffer_add_text(out, "  \"gaps\": {");
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (cause != GAP_UNSUPPORTED_CODE || stats->gaps[cause]) /* which only Arm has */
			add_member(out, gap_cause_name(cause), stats->gaps[cause]);
	buffer_add_text(out, "},\n  \"marks\": {");
	for (enum mark_kind kind = 0; kind < MARK_KINDS; kind++)
		add_member(out, mark_kind_name(kind), stats->marks[kind]);
	buffer_add_text(out, "},\n");
}

static void add_binaries(struct buffer *out, const struct symbol_resolution *resolution)
{
	buffer_add_text(out, "  \"binaries\": [");
	vector_each (share, &resolution->programs) {
		const struct program *program = share->program;
		const struct build_id *id =
			program->build_id.size ? &program->build_id : &program->file.build_id;
		buffer_printf(out, "%s\n    {\"path\": ", share == resolution->programs.at ? "" : ",");
		add_json_string(out, program->path);
		buffer_printf(out, ", \"build_id\": \"%s\", \"status\": \"%s\", \"percent\": %.3f}",
			      show_build_id(id).text, program_status_name(program->status), share->percent);
	}
	buffer_add_text(out, resolution->programs.count ? "\n  ],\n" : "],\n");
}

static void add_warnings(struct buffer *out, const struct warnings *warnings)
{
	buffer_add_text(out, "  \"warnings\": [");
	vector_each (warning, &warnings->list) {
		buffer_printf(out, "%s\n    {\"code\": \"%s\", \"message\": ",
			      warning == warnings->list.at ? "" : ",", warning->code);
		add_json_string(out, warning->message);
		buffer_add_byte(out, '}');
	}
	buffer_add_text(out, warnings->list.count ? "\n  ]\n" : "]\n");
}

static bool write_summary(const struct results *results, struct destination *destination,
			  struct error *error UNUSED)
{
	struct buffer *out = &destination->own.bytes;
	const struct stats *stats = &results->stats;
	buffer_add_text(out, "{\n");
	add_count(out, "version", 1);
	add_count(out, "start_ns", results->settings->start_time);
	add_count(out, "end_ns", results->settings->end_time);
	add_samples(out, results);
	add_count(out, "threads", results->thread_count);
	add_count(out, "instructions", stats->instructions);
	add_count(out, "calls", stats->calls);
	add_count(out, "returns", stats->returns);
	add_count(out, "slices", results->slices.written);
	add_count(out, "inferred_slices", results->slices.inferred);
	add_count(out, "too_deep_slices", results->slices.too_deep);
	add_count(out, "too_short_slices", results->slices.too_short);
	add_count(out, "min_duration_ns", results->threshold.duration);
	add_count(out, "lost_samples", results->set->lost_samples);
	add_count(out, "skipped_records", results->set->skipped_records);
	add_count(out, "clamped_times", stats->clamped_times);
	add_gaps_and_marks(out, stats);
	buffer_printf(out, "  \"unresolved_percent\": %.3f,\n", results->resolution.unresolved_percent);
	buffer_printf(out, "  \"truncated_percent\": %.3f,\n", results->resolution.truncated_percent);
	add_binaries(out, &results->resolution);
	if (results->verdict.comparison)
		summary_add_comparison(out, results);
	add_warnings(out, results->set->warnings);
	buffer_add_text(out, "}\n");
	return true;
}

const struct format summary_format = {
	.name = "summary",
	.suffixes = {"summary.json"},
	.purpose = "counts, programs and warnings, as JSON",
	.needs = NEEDS_END_TIME,
	.write = write_summary,
};
