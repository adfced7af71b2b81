#include "analysis/baseline.h"

#include <fnmatch.h>

/* A function matters once its self weight is this much of the baseline's whole. */
static const double least_percent = 1;

struct ledger {
	struct comparison *comparison;
	VECTOR(struct change) changes;
	struct map by_name;
	struct buffer scratch;
};

/* As the CSV has it, but for blanks and the apostrophe before a formula, which spreadsheets keep or drop. */
static const char *plain_name(struct ledger *ledger, const char *name)
{
	struct buffer *text = &ledger->scratch;
	text->count = 0;
	add_printable(text, name + strspn(name, "' "));
	while (text->count && vector_last(text) == ' ')
		text->count--;
	return names_intern_text(&ledger->comparison->names, buffer_text(text));
}

static bool is_unnamed(const char *function, const char *program)
{
	return *program && starts_with(function, program) && starts_with(function + strlen(program), "+0x");
}

/* A JIT's code is known by a file whose name holds the pid. */
static bool is_generated(const char *program)
{
	return fnmatch("perf-[0-9]*.map", program, 0) == 0 || fnmatch("jitted-[0-9]*.so", program, 0) == 0;
}

static void enter(struct ledger *ledger, struct change change)
{
	const char *program = plain_name(ledger, change.program),
		   *function = plain_name(ledger, change.function);
	if (is_unnamed(function, program))
		function = plain_name(ledger, "[unnamed functions]");
	if (is_generated(program))
		program = plain_name(ledger, "generated code");
	struct map_entry *entry = map_put(&ledger->by_name, (uintptr_t)function, (uintptr_t)program);
	if (!entry->value) {
		vector_push(&ledger->changes, (struct change){function, program});
		entry->value = ledger->changes.count;
	}
	ledger->changes.at[entry->value - 1].before += change.before;
	ledger->changes.at[entry->value - 1].after += change.after;
	ledger->comparison->whole.before += change.before;
	ledger->comparison->whole.after += change.after;
}

static int worst_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	if (a->after - a->before != b->after - b->before)
		return COMPARE(b->after - b->before, a->after - a->before);
	return a->function != b->function ? strcmp(a->function, b->function) : strcmp(a->program, b->program);
}

struct comparison baseline_compare(const struct baseline *baseline, const struct function_costs *costs,
				   double most_percent)
{
	struct comparison comparison = {.whole = {"the whole", ""}};
	struct ledger ledger = {&comparison};
	vector_each (row, &baseline->rows)
		enter(&ledger, *row);
	vector_each (row, &costs->rows)
		enter(&ledger, (struct change){(*row)->name, (*row)->program, .after = (*row)->self});

	double least = (double)comparison.whole.before * least_percent / 100;
	vector_each (change, &ledger.changes)
		if ((double)change->after >= least && change_exceeds(change, most_percent))
			vector_push(&comparison.regressions, *change);
	vector_sort(&comparison.regressions, worst_first);
	vector_free(&ledger.changes);
	map_free(&ledger.by_name);
	buffer_free(&ledger.scratch);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	vector_free(&comparison->regressions);
	names_free(&comparison->names);
}
