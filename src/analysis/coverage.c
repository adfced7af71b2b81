/* Within one function, a line ran as often as the most frequent of its instructions. That is what gcov counts
 * for a loop's header too. The counts of the functions that share a line, as a template's instances do, are
 * added. */
#include "analysis/coverage.h"

#include "symbols/code.h"
#include "symbols/dwarf/inlines.h"

struct function_runs {
	uint64_t loops_to_start; /* jumps to its first instruction, which are no calls */
	bool has_run;
};

struct scan {
	struct coverage *coverage;
	struct sources *sources;
	struct code_reader code;
	struct map runs, times_taken;	 /* by address */
	struct map most_runs;		 /* by line item and function */
	struct function_runs *functions; /* by symbol; the last is for code that has none */
};

/* A program that was recorded under several paths, or on several machines, is still one build. */
static bool is_same_build(const struct program *a, const struct program *b)
{
	return a == b || (a && build_id_matches(&a->file.build_id, &b->file.build_id));
}

static void index_sites(struct scan *scan, const struct sites *sites)
{
	vector_each (each, &sites->all) {
		const struct site *site = *each;
		if (!site->runs || !is_same_build(site->program, scan->code.program))
			continue;
		map_put(&scan->runs, site->address, 0)->value += site->runs;
		if (site->times_taken)
			map_put(&scan->times_taken, site->address, 0)->value += site->times_taken;
	}
}

static void add_item(struct coverage *coverage, struct coverage_item item)
{
	item.order = coverage->items.count;
	vector_push(&coverage->items, item);
}

static void count_line(struct scan *scan, struct source_line line, size_t function, uint64_t runs)
{
	struct coverage *coverage = scan->coverage;
	struct map_entry *number = map_put(&coverage->lines, (uintptr_t)line.source, line.number);
	if (!number->value) {
		add_item(coverage, (struct coverage_item){COVERED_LINE, line});
		number->value = coverage->items.count;
	}
	uint64_t most = map_get(&scan->most_runs, number->value, function);
	if (runs > most) {
		coverage->items.at[number->value - 1].runs += runs - most;
		map_put(&scan->most_runs, number->value, function)->value = runs;
	}
}

static void scan_span(struct scan *scan, const struct line_span *span)
{
	struct program *program = scan->code.program;
	struct source_line line = {sources_find(scan->sources, program, span->position.file),
				   span->position.line};
	struct cursor code = program_bytes(program, span->start);
	struct instruction instruction;
	for (uint64_t at = span->start, end; at < span->end && code_read(&scan->code, &code, &instruction);
	     at += instruction.size) {
		const struct symbol *symbol = symbol_table_find(&program->symbols, at, &end);
		if (!symbol && at > span->start) /* padding after a function, which the last row can cover */
			return;
		size_t function = symbol ? symbol->whole : program->symbols.symbols.count;
		uint64_t runs = map_get(&scan->runs, at, 0), times_taken = map_get(&scan->times_taken, at, 0);
		count_line(scan, line, function, runs);
		scan->functions[function].has_run |= runs > 0;
		if (instruction.kind == INSTRUCTION_CONDITIONAL)
			add_item(scan->coverage,
				 (struct coverage_item){COVERED_BRANCH, line, runs, times_taken});
		uint64_t target = at + instruction.size + (uint64_t)(int64_t)instruction.displacement;
		if (symbol && target == program->symbols.symbols.at[function].start &&
		    (instruction.kind == INSTRUCTION_CONDITIONAL || instruction.kind == INSTRUCTION_JUMP))
			scan->functions[function].loops_to_start += times_taken;
	}
}

static void add_function(struct scan *scan, size_t index)
{
	struct program *program = scan->code.program;
	const struct symbol *symbol = &program->symbols.symbols.at[index];
	if (symbol->whole != index || !symbol->name)
		return;
	struct source_position position = program_function_line(program, symbol->start);
	if (!position.line)
		return;
	const struct function_runs *function = &scan->functions[index];
	uint64_t runs = map_get(&scan->runs, symbol->start, 0);
	uint64_t calls = MAX(runs - MIN(runs, function->loops_to_start), function->has_run);
	struct source_line line = {sources_find(scan->sources, program, position.file), position.line};
	add_item(scan->coverage, (struct coverage_item){COVERED_FUNCTION, line, calls, .name = symbol->name});
	count_line(scan, line, index, calls);
}

void coverage_add(struct coverage *coverage, struct program *program, const struct sites *sites,
		  struct sources *sources)
{
	vector_each (known, &coverage->programs)
		if (is_same_build(*known, program))
			return;
	vector_push(&coverage->programs, program);

	struct line_spans spans = program_line_spans(program);
	struct scan scan = {
		coverage, sources,
		.functions = allocate_zeroed(program->symbols.symbols.count + 1, sizeof *scan.functions)};
	code_reader_init(&scan.code, program);
	index_sites(&scan, sites);
	vector_each (span, &spans)
		scan_span(&scan, span);
	for (size_t i = 0; i < program->symbols.symbols.count; i++)
		add_function(&scan, i);

	code_reader_deinit(&scan.code);
	map_free(&scan.runs);
	map_free(&scan.times_taken);
	map_free(&scan.most_runs);
	free(scan.functions);
	vector_free(&spans);
}

static int by_file_kind_and_line(const void *left, const void *right)
{
	const struct coverage_item *a = left, *b = right;
	if (a->line.source != b->line.source)
		return strcmp(a->line.source->path, b->line.source->path);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->line.number != b->line.number)
		return COMPARE(a->line.number, b->line.number);
	int order = a->name ? strcmp(a->name, b->name) : 0;
	return order ? order : COMPARE(a->order, b->order);
}

/* A static function of a header has a copy in each unit that uses it. */
static bool is_copy(const struct coverage_item *a, const struct coverage_item *b)
{
	return a->name && b->name && a->line.source == b->line.source && a->line.number == b->line.number &&
	       strcmp(a->name, b->name) == 0;
}

void coverage_finish(struct coverage *coverage)
{
	vector_sort(&coverage->items, by_file_kind_and_line);
	size_t kept = 0;
	vector_each (item, &coverage->items) {
		if (!source_text_is_file(item->line.source))
			continue;
		if (kept && is_copy(&coverage->items.at[kept - 1], item)) {
			coverage->items.at[kept - 1].runs += item->runs;
			continue;
		}
		coverage->items.at[kept++] = *item;
		if (item->kind == COVERED_LINE)
			map_put(&coverage->lines, (uintptr_t)item->line.source, item->line.number)->value =
				kept;
	}
	coverage->items.count = kept;
}

uint64_t coverage_line_runs(const struct coverage *coverage, struct source_line line)
{
	uint64_t number = map_get(&coverage->lines, (uintptr_t)line.source, line.number);
	return number ? coverage->items.at[number - 1].runs : 0;
}

void coverage_free(struct coverage *coverage)
{
	vector_free(&coverage->items);
	vector_free(&coverage->programs);
	map_free(&coverage->lines);
}
