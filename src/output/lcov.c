/* Writes lcov's tracefile, as geninfo(1) describes it. */
#include "output/format.h"

#include <inttypes.h>

/* Items of one file and kind. */
struct section {
	const struct coverage_item *first, *end;
};

static struct section next_section(const struct coverage *coverage, const struct coverage_item *first,
				   const struct source_text *source, enum coverage_kind kind)
{
	const struct coverage_item *end = first, *limit = coverage->items.at + coverage->items.count;
	while (end < limit && end->line.source == source && end->kind == kind)
		end++;
	return (struct section){first, end};
}

static void add_function_row(struct buffer *out, const char *key, uint64_t number, const char *name)
{
	buffer_printf(out, "%s:%" PRIu64 ",", key, number);
	add_escaped(out, name, ",", (const char *const[]){";"});
	buffer_add_byte(out, '\n');
}

static void add_functions(struct buffer *out, struct section functions)
{
	size_t hit = 0;
	for (const struct coverage_item *item = functions.first; item < functions.end; item++)
		add_function_row(out, "FN", item->line.number, item->name);
	for (const struct coverage_item *item = functions.first; item < functions.end; item++) {
		add_function_row(out, "FNDA", item->runs, item->name);
		hit += item->runs > 0;
	}
	buffer_printf(out, "FNF:%td\nFNH:%zu\n", functions.end - functions.first, hit);
}

/* Each conditional jump is a block of two branches: not taken, and taken. "-" says that its line never ran.
 */
static void add_branches(struct buffer *out, const struct coverage *coverage, struct section jumps)
{
	size_t hit = 0, block = 0;
	for (const struct coverage_item *item = jumps.first; item < jumps.end; item++) {
		const uint64_t counts[] = {item->runs - item->times_taken, item->times_taken};
		block = item > jumps.first && item[-1].line.number == item->line.number ? block + 1 : 0;
		for (size_t way = 0; way < COUNT_OF(counts); way++) {
			buffer_printf(out, "BRDA:%u,%zu,%zu,", item->line.number, block, way);
			if (coverage_line_runs(coverage, item->line))
				buffer_printf(out, "%" PRIu64 "\n", counts[way]);
			else
				buffer_add_text(out, "-\n");
			hit += counts[way] > 0;
		}
	}
	buffer_printf(out, "BRF:%td\nBRH:%zu\n", 2 * (jumps.end - jumps.first), hit);
}

static void add_lines(struct buffer *out, struct section lines)
{
	size_t hit = 0;
	for (const struct coverage_item *item = lines.first; item < lines.end; item++) {
		buffer_printf(out, "DA:%u,%" PRIu64 "\n", item->line.number, item->runs);
		hit += item->runs > 0;
	}
	buffer_printf(out, "LF:%td\nLH:%zu\n", lines.end - lines.first, hit);
}

static bool write_lcov(const struct results *results, struct destination *destination,
		       struct error *error UNUSED)
{
	const struct coverage *coverage = &results->coverage;
	struct buffer *out = &destination->own.bytes;
	for (size_t next = 0; next < coverage->items.count;) {
		const struct source_text *source = coverage->items.at[next].line.source;
		struct section functions =
			next_section(coverage, coverage->items.at + next, source, COVERED_FUNCTION);
		struct section jumps = next_section(coverage, functions.end, source, COVERED_BRANCH);
		struct section lines = next_section(coverage, jumps.end, source, COVERED_LINE);
		buffer_add_text(out, "TN:\nSF:");
		add_printable(out, source->path);
		buffer_add_byte(out, '\n');
		add_functions(out, functions);
		add_branches(out, coverage, jumps);
		add_lines(out, lines);
		buffer_add_text(out, "end_of_record\n");
		destination_spill(destination);
		next = (size_t)(lines.end - coverage->items.at);
	}
	return true;
}

static bool check_lcov(const struct recording_set *set, struct error *error)
{
	return recording_set_has_instructions(set) ||
	       fail(error,
		    "%s: lcov needs a trace with all its branches, since %s cannot show that a line did not run; record with "
		    "perf record -e intel_pt//u, or see where the weight is with -o lines:-",
		    set->recordings.at[0]->name, recording_set_has_trace(set) ? "less" : "samples");
}

const struct format lcov_format = {
	.name = "lcov",
	.suffixes = {".info", ".lcov"},
	.purpose = "lines, functions and branches that ran and did not",
	.how_to_open = "make its pages with genhtml",
	.needs = NEEDS_SITES | NEEDS_COVERAGE,
	.check = check_lcov,
	.write = write_lcov,
};
