#include "symbols/symbol_table.h"

#include "base/text.h"
#include "symbols/function.h"

void symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
	if (symbol.end > symbol.start && symbol.name)
		vector_push(&table->symbols, symbol);
	else if (symbol.end > symbol.start)
		vector_push(&table->unnamed, symbol);
	else if (symbol.name)
		vector_push(&table->labels, symbol);
}

static size_t stem_length(const struct symbol *symbol)
{
	return symbol_stem_length(symbol->name, strlen(symbol->name));
}

/* glibc calls itself by __GI_ names. A system call without arguments has one entry point under several names,
 * of which __x64_sys_ is the usual one. */
static bool is_secondary_name(const char *name)
{
	return starts_with(name, "__GI_") || starts_with(name, "__ia32_") || starts_with(name, "__x32_") ||
	       starts_with(name, "__do_sys_") || starts_with(name, "__se_sys_");
}

/* Its other name is that of the C library's function which calls it. */
static bool is_vdso_name(const char *name)
{
	return starts_with(name, "__vdso_");
}

/* Of a function's aliases, the one that a programmer would call comes first: a public name before an internal
 * one (calloc, not __libc_calloc), and the shortest of those (free, not cfree). Among the rest it is perf's
 * choice. */
static int by_merit(const struct symbol *a, const struct symbol *b)
{
	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
	bool a_is_public = !a_underscores && a->binding != BINDING_LOCAL;
	bool b_is_public = !b_underscores && b->binding != BINDING_LOCAL;
	int longer_first = COMPARE(stem_length(b), stem_length(a));
	return COMPARE(is_vdso_name(b->name), is_vdso_name(a->name)) ?: COMPARE(b_is_public, a_is_public)
		       ?: COMPARE(is_secondary_name(a->name), is_secondary_name(b->name))
		       ?: COMPARE(b->binding, a->binding)
		       ?: COMPARE(a_underscores, b_underscores)
		       ?: (a_is_public ? -longer_first : longer_first) ?: strcmp(a->name, b->name);
}

static int by_start_then_merit(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (!a->name || !b->name)
		return COMPARE(!a->name, !b->name);
	return by_merit(a, b);
}

/* kallsyms, the largest table of all, comes in order but for its aliases. */
static void sort_symbols(struct symbol *symbols, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (symbols[i].start < symbols[i - 1].start) {
			sort_items(symbols, count, sizeof *symbols, by_start_then_merit);
			return;
		}
	}
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && symbols[end].start == symbols[first].start;)
			end++;
		sort_items(symbols + first, end - first, sizeof *symbols, by_start_then_merit);
	}
}

static size_t count_starting_by(const struct symbol *symbols, size_t count, uint64_t address)
{
	return count_while(i, count, symbols[i].start <= address);
}

static bool is_covered(const struct symbol *symbols, size_t count, uint64_t address)
{
	size_t before = count_starting_by(symbols, count, address);
	return before && address < symbols[before - 1].end;
}

/* Bounds from unwind tables fill in where no symbol reaches, under the name of a label at their start.
 * Those of a signal trampoline begin a byte early, on purpose. */
static void add_unnamed(struct symbol_table *table)
{
	size_t named = table->symbols.count;
	vector_each (range, &table->unnamed) {
		if (is_covered(table->symbols.at, named, range->start) ||
		    is_covered(table->symbols.at, named, range->end - 1))
			continue;
		size_t label = count_while(i, table->labels.count, table->labels.at[i].start < range->start);
		if (label < table->labels.count && table->labels.at[label].start <= range->start + 1)
			range->name = table->labels.at[label].name;
		vector_push(&table->symbols, *range);
	}
	if (table->symbols.count > named)
		sort_symbols(table->symbols.at, table->symbols.count);
}

static void add_labels(struct symbol_table *table, uint64_t code_end)
{
	size_t sized = table->symbols.count;
	vector_each (label, &table->labels) {
		if (label->start >= code_end || is_covered(table->symbols.at, sized, label->start))
			continue;
		size_t next_sized = count_starting_by(table->symbols.at, sized, label->start);
		label->end = next_sized < sized ? table->symbols.at[next_sized].start : code_end;
		vector_push(&table->symbols, *label);
	}
	if (table->symbols.count > sized)
		sort_symbols(table->symbols.at, table->symbols.count);
}

static bool is_cold_part(const struct symbol *symbol)
{
	return symbol->name && strstr(symbol->name, ".cold") && symbol->name[stem_length(symbol)] == '.';
}

/* Runs while aliases are still there, since a cold part can be named after any of them. */
static void find_owners_of_cold_parts(const struct symbol_table *table, struct map *owner_by_start)
{
	enum { ANY_UNIT = UINT16_MAX + 1 };
	struct names stems = {0};
	struct map by_name = {0};
	VECTOR(const struct symbol *) parts = {0};
	vector_each (symbol, &table->symbols) {
		if (is_cold_part(symbol)) {
			vector_push(&parts, symbol);
			names_intern(&stems, symbol->name, stem_length(symbol));
		}
	}

	vector_each (symbol, &table->symbols) {
		if (!parts.count || !symbol->name)
			continue;
		uintptr_t stem = (uintptr_t)names_find(&stems, symbol->name, stem_length(symbol));
		if (!stem || is_cold_part(symbol))
			continue;
		map_put(&by_name, stem, symbol->unit)->pointer = symbol;
		struct map_entry *any = map_put(&by_name, stem, ANY_UNIT);
		if (!any->pointer || symbol->binding != BINDING_LOCAL)
			any->pointer = symbol;
	}
	vector_each (part, &parts) {
		uintptr_t stem = (uintptr_t)names_find(&stems, (*part)->name, stem_length(*part));
		const struct symbol *owner = map_get_pointer(&by_name, stem, (*part)->unit);
		if (owner || (owner = map_get_pointer(&by_name, stem, ANY_UNIT)))
			map_put(owner_by_start, (*part)->start, 0)->value = owner->start + 1;
	}
	vector_free(&parts);
	map_free(&by_name);
	names_free(&stems);
}

/* Also cuts a symbol short where the next one starts. */
static void set_aliases_apart(struct symbol_table *table)
{
	size_t kept = 0;
	vector_each (symbol, &table->symbols) {
		struct symbol *previous = kept ? &table->symbols.at[kept - 1] : NULL;
		if (previous && previous->start == symbol->start) {
			previous->end = MAX(previous->end, symbol->end);
			if (symbol->name && strcmp(symbol->name, previous->name) != 0)
				vector_push(&table->aliases, *symbol);
			continue;
		}
		if (previous)
			previous->end = MIN(previous->end, symbol->start);
		table->symbols.at[kept++] = *symbol;
	}
	table->symbols.count = kept;
}

void symbol_table_finish(struct symbol_table *table, uint64_t code_end)
{
	struct map owner_by_start = {0};
	sort_symbols(table->symbols.at, table->symbols.count);
	sort_symbols(table->labels.at, table->labels.count);
	add_unnamed(table);
	add_labels(table, code_end);
	find_owners_of_cold_parts(table, &owner_by_start);
	set_aliases_apart(table);

	vector_each (symbol, &table->symbols) {
		uint64_t owner = map_get(&owner_by_start, symbol->start, 0);
		size_t whole =
			owner ? count_starting_by(table->symbols.at, table->symbols.count, owner - 1) - 1
			      : (size_t)(symbol - table->symbols.at);
		symbol->whole = (uint32_t)whole;
		if (symbol->name && !symbol->is_stub)
			table->named_bytes += symbol->end - symbol->start;
	}
	free(table->functions);
	table->functions = allocate_zeroed(table->symbols.count, sizeof *table->functions);
	map_free(&owner_by_start);
	vector_free(&table->labels);
	vector_free(&table->unnamed);
}

void symbol_table_free(struct symbol_table *table)
{
	vector_free(&table->symbols);
	vector_free(&table->aliases);
	vector_free(&table->labels);
	vector_free(&table->unnamed);
	names_free(&table->names);
	free(table->functions);
	table->functions = NULL;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address,
				       uint64_t *valid_until)
{
	const struct symbol *symbols = table->symbols.at;
	size_t before = count_starting_by(symbols, table->symbols.count, address);
	if (before && address < symbols[before - 1].end) {
		*valid_until = symbols[before - 1].end;
		return &symbols[before - 1];
	}
	*valid_until = before < table->symbols.count ? symbols[before].start : UINT64_MAX;
	return NULL;
}
