#include "convert/source_advice.h"

#include "symbols/dwarf/lines.h"
#include "symbols/main_program.h"

/* Less weight than this is not worth a warning, in percent. */
static const double notable_share = 5;

static double share_of(const struct results *results, uint64_t weight)
{
	return 100 * (double)weight / (double)MAX(results->code.whole.weight, 1);
}

static void advise_on_program(const struct results *results, struct program *program, double share)
{
	struct warnings *warnings = results->set->warnings;
	if (program->kind == PROGRAM_KERNEL)
		warnings_add(
			warnings, "no_lines",
			"the kernel (%.1f%% of the weight) has no source lines; give one with debug information with --vmlinux FILE",
			share);
	else if (program->kind != PROGRAM_FILE || program_is_generated(program) ||
		 program->status == PROGRAM_MISSING || program->status == PROGRAM_MISMATCH ||
		 program->status == PROGRAM_UNREADABLE)
		return; /* nothing would help, or it has its warning already */
	else if (!program->file.elf)
		warnings_add(
			warnings, "no_lines",
			"%s (%.1f%% of the weight) has no source lines, since the text does not say where it was mapped; convert the "
			"perf.data, or run perf script with --show-mmap-events",
			program->path, share);
	else if (!program_has_lines(program))
		warnings_add(
			warnings, "no_lines",
			"%s (%.1f%% of the weight) has no source lines; build it with -g, install its debug package, or give its "
			"debug file with --debug-dir DIR; --debuginfod fetches a distribution's",
			program->path, share);
}

static void advise_on_debug_info(const struct results *results)
{
	const struct programs *programs = results->set->programs;
	AUTO_FREE uint64_t *weights = allocate_zeroed(programs->all.count, sizeof *weights);
	vector_each (row, &results->lines.rows) {
		const struct site *site = row->heaviest;
		const struct program *program =
			site->program ? site->program
				      : function_get(results->functions, site->function)->program;
		if (program && !row->line.source)
			weights[program->index] += row->cost.weight;
	}
	vector_each (program, &programs->all)
		if (share_of(results, weights[(*program)->index]) >= notable_share)
			advise_on_program(results, *program, share_of(results, weights[(*program)->index]));
}

/* The files of one status that an output has. */
struct source_group {
	const struct source_text *first; /* for costs, the one with the heaviest line */
	struct map files;
	uint64_t weight;
	bool is_covered;
};

static void add_to_group(struct source_group *groups, const struct source_text *source, uint64_t weight,
			 bool is_covered)
{
	struct source_group *group = &groups[source->status];
	group->first = group->first ? group->first : source;
	map_put(&group->files, (uintptr_t)source, 0)->value = true;
	group->weight += weight;
	group->is_covered |= is_covered;
}

static char *name_files(const struct source_group *group)
{
	size_t others = group->files.count - 1;
	return others ? format_text("%s (and %zu more source file%s)", group->first->path, others,
				    plural(others))
		      : copy_text(group->first->path);
}

static void advise_on_group(const struct results *results, const struct source_group *group)
{
	struct warnings *warnings = results->set->warnings;
	const char *program = group->first->program->name;
	AUTO_FREE char *files = name_files(group);
	if (group->first->status == SOURCE_DIFFERS)
		warnings_add(
			warnings, "source_mismatch",
			"%s is not what %s was compiled from, by its checksum, so line numbers do not fit it and its text is not "
			"shown; check out that version, or point to it with --source-map OLD=NEW",
			files, program);
	else if (group->first->status == SOURCE_IS_NEWER)
		warnings_add(
			warnings, "source_newer",
			"%s is newer than %s, so line numbers may not fit it; if it was edited, point to the compiled version with "
			"--source-map OLD=NEW",
			files, program);
	else if (group->is_covered || share_of(results, group->weight) >= notable_share)
		warnings_add(
			warnings, "missing_source",
			"%s was not found; say where its folder is now with --source-map OLD=NEW, or fetch a distribution's with --debuginfod",
			files);
}

static bool is_expected(const struct source_text *source)
{
	return source->status != SOURCE_MISSING ||
	       (source_text_is_file(source) && !program_is_of_system(source->program));
}

static void advise_on_sources(const struct results *results)
{
	struct source_group groups[SOURCE_FOUND + 1] = {0};
	vector_each (row, &results->lines.rows)
		if (row->line.source && is_expected(row->line.source))
			add_to_group(groups, row->line.source, row->cost.weight, false);
	vector_each (item, &results->coverage.items)
		add_to_group(groups, item->line.source, 0, true);
	for (size_t status = 0; status < COUNT_OF(groups); status++) {
		if (groups[status].first && status != SOURCE_FOUND)
			advise_on_group(results, &groups[status]);
		map_free(&groups[status].files);
	}
}

static void advise_on_coverage(const struct results *results)
{
	uint64_t gaps = 0;
	bool has_holes = false, is_filtered = false;
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		gaps += results->stats.gaps[cause];
	vector_each (recording, &results->set->recordings) {
		has_holes |= (*recording)->trace.has_holes;
		is_filtered |= (*recording)->trace.range_count > 0;
	}
	if (gaps)
		warnings_add(
			results->set->warnings, "partial_coverage",
			"the trace has %s gap%s, so lcov may list lines as not run that did; --strict fails on that",
			show_count(gaps).text, plural(gaps));
	else if (has_holes)
		warnings_add(
			results->set->warnings, "partial_coverage",
			"the trace holds only parts of the run, so lcov may list lines as not run that did; record all of it, without snapshots or AUX samples");
	else if (is_filtered)
		warnings_add(
			results->set->warnings, "partial_coverage",
			"the trace has an address filter, so lcov lists any line outside that as not run; record without --filter to cover all");
}

static void advise_on_pool(const struct results *results)
{
	uint64_t weight = 0;
	vector_each (leaf, &results->code.tree.pool)
		if (leaf->site->program && program_has_lines(leaf->site->program))
			weight += leaf->weight;
	if (share_of(results, weight) >= 1)
		warnings_add(
			results->set->warnings, "pprof_lines",
			"for %.1f%% of the weight, the pprof output has the right lines and the right stacks but pairs them "
			"arbitrarily, since there are too many pairs; for the lines under one caller, select it with --function "
			"rather than with pprof -focus",
			share_of(results, weight));
}

void source_advise(const struct results *results)
{
	advise_on_debug_info(results);
	advise_on_sources(results);
	if (results->needs & NEEDS_COVERAGE)
		advise_on_coverage(results);
	advise_on_pool(results);
}
