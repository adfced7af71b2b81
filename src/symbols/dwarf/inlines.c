/* DWARF is read as a tree of scopes: the program holds units, a unit holds functions, and a function holds
 * what was inlined into it. A scope's children are listed when an address first falls in it. Units are
 * found by their own ranges, since clang writes no .debug_aranges. */
#include "symbols/dwarf/inlines.h"

#include "symbols/go/frames.h"
#include "symbols/program.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 200 };

struct scope_range {
	uint64_t start, end;
	struct scope *scope;
	size_t order;
};

struct scope {
	Dwarf_Die entry;
	bool is_read;
	function_id function; /* of an inlined one, once it is named */
	VECTOR(struct scope_range) children;
	struct scope *thorough; /* of a unit: a second, slower listing, which also looks inside functions and
				   types */
	struct scope *older;
};

struct scopes {
	struct scope units;
	struct scope *newest;
	struct arena arena;
};

enum search { FOR_FUNCTIONS, FOR_FUNCTIONS_THOROUGHLY, FOR_INLINED };

static struct scope *add_scope(struct scopes *scopes, Dwarf_Die entry)
{
	struct scope *scope = arena_allocate(&scopes->arena, sizeof *scope);
	*scope = (struct scope){.entry = entry, .older = scopes->newest};
	return scopes->newest = scope;
}

static void add_child(struct scopes *scopes, struct scope *parent, Dwarf_Die *entry)
{
	struct scope *child = NULL;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
		if (start <= 1 || start >= end) /* what the linker discarded */
			continue;
		if (!child)
			child = add_scope(scopes, *entry);
		vector_push(&parent->children,
			    (struct scope_range){start, end, child, parent->children.count});
	}
}

static bool is_worth_entering(int tag, enum search search)
{
	switch (search) {
	case FOR_FUNCTIONS: return tag == DW_TAG_namespace || tag == DW_TAG_module;
	case FOR_INLINED:
		return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
	default: return true;
	}
}

static void add_children(struct scopes *scopes, struct scope *scope, Dwarf_Die *parent, enum search search,
			 unsigned depth)
{
	Dwarf_Die entry;
	if (depth > DEEPEST_NESTING || dwarf_child(parent, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);
		if (tag == (search == FOR_INLINED ? DW_TAG_inlined_subroutine : DW_TAG_subprogram))
			add_child(scopes, scope, &entry);
		if (is_worth_entering(tag, search))
			add_children(scopes, scope, &entry, search, depth + 1);
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

/* Of ranges that start together, as those of folded functions do, the first listed is found. */
static int by_start(const void *left, const void *right)
{
	const struct scope_range *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->order, a->order);
}

/* The child at `address`, or NULL. `*valid_until` is lowered to where the answer changes. */
static struct scope *find_child(const struct scope *scope, uint64_t address, uint64_t *valid_until)
{
	const struct scope_range *ranges = scope->children.at;
	size_t before = count_while(i, scope->children.count, ranges[i].start <= address);
	if (before < scope->children.count)
		*valid_until = MIN(*valid_until, ranges[before].start);
	if (!before || address >= ranges[before - 1].end)
		return NULL;
	*valid_until = MIN(*valid_until, ranges[before - 1].end);
	return ranges[before - 1].scope;
}

static struct scope *read_scope(struct scopes *scopes, struct scope *scope, enum search search)
{
	if (!scope->is_read) {
		add_children(scopes, scope, &scope->entry, search, 0);
		vector_sort(&scope->children, by_start);
		scope->is_read = true;
	}
	return scope;
}

static struct scopes *read_units(struct program *program)
{
	struct scopes *scopes = NEW(struct scopes);
	Dwarf *dwarf = debug_info_open(program);
	Dwarf_Die entry;
	uint8_t type;
	int status;
	for (Dwarf_CU *unit = NULL;
	     !(status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL));)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_child(scopes, &scopes->units, &entry);
	struct elf_section section;
	if (status < 0 && elf_file_find_section(&program->debug_info.file, ".debug_info", &section))
		debug_info_note_loss(&program->debug_info, program->debug_info.file.path,
				     "has damaged DWARF");
	vector_sort(&scopes->units.children, by_start);
	return scopes;
}

static struct scope *find_function(struct program *program, uint64_t address, uint64_t *valid_until)
{
	struct scopes *scopes = program->scopes;
	struct scope *unit = find_child(&scopes->units, address, valid_until);
	if (!unit)
		return NULL;
	if (!unit->is_read) {
		unit->entry = debug_info_whole_unit(program, unit->entry);
		unit->thorough = add_scope(scopes, unit->entry);
	}
	struct scope *function = find_child(read_scope(scopes, unit, FOR_FUNCTIONS), address, valid_until);
	if (function)
		return function;
	return find_child(read_scope(scopes, unit->thorough, FOR_FUNCTIONS_THOROUGHLY), address, valid_until);
}

static struct source_place place_of(struct program *program, Dwarf_Die *entry)
{
	AUTO_FREE char *path = debug_info_source_path(&program->debug_info, entry, DW_AT_decl_file);
	int line = 0;
	if (!path) /* a function that the compiler made up */
		path = debug_info_source_path(&program->debug_info, entry, DW_AT_call_file);
	if (!path)
		return (struct source_place){0};
	dwarf_decl_line(entry, &line);
	return (struct source_place){functions_keep_text(&program->programs->functions, path),
				     (unsigned)line};
}

static function_id name_inlined(struct program *program, Dwarf_Die *entry)
{
	struct functions *functions = &program->programs->functions;
	const char *name = debug_info_text(entry, DW_AT_linkage_name);
	if (!name && !(name = debug_info_text(entry, DW_AT_MIPS_linkage_name)) &&
	    !(name = debug_info_text(entry, DW_AT_name)))
		return FUNCTION_NONE;
	return function_inlined(functions, program, name, place_of(program, entry));
}

/* Goes by the function's start, whichever address was asked for, so that the result does not depend on which
 * thread asks first. */
static void place_function(struct program *program, struct function *function)
{
	uint64_t end = UINT64_MAX;
	struct scope *scope = find_function(program, function->start, &end);
	if (scope) {
		struct source_place place = place_of(program, &scope->entry);
		function->file = place.file;
		function->line = place.line;
	}
	function->is_placed = true;
}

static struct source_position position_of_call(struct program *program, Dwarf_Die *inlined)
{
	AUTO_FREE char *path = debug_info_source_path(&program->debug_info, inlined, DW_AT_call_file);
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0, column = 0;
	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
	dwarf_formudata(dwarf_attr(inlined, DW_AT_call_column, &attribute), &column);
	return (struct source_position){path ? functions_keep_text(&program->programs->functions, path)
					     : NULL,
					(unsigned)line, (unsigned)column};
}

void inlined_chain_from_arrows(struct functions *functions, struct program *program, const char *names,
			       struct inlined_chain *chain)
{
	while (names && chain->count < DEEPEST_INLINING) {
		const char *arrow = strstr(names, "->");
		AUTO_FREE char *name =
			format_text("%.*s", (int)(arrow ? (size_t)(arrow - names) : strlen(names)), names);
		chain->functions[chain->count++] =
			function_inlined(functions, program, name, (struct source_place){0});
		names = arrow ? arrow + strlen("->") : NULL;
	}
}

/* Only perf maps have arrows, and they have no times. */
static void add_generated(struct program *program, uint64_t address, struct inlined_chain *chain)
{
	const struct code_load *code = code_load_at(&program->code_loads, address, UINT64_MAX);
	symbol_table_find(&program->symbols, address, &chain->valid_until);
	if (code)
		inlined_chain_from_arrows(&program->programs->functions, program, code->inlined, chain);
}

void program_inlined_positions(struct program *program, uint64_t address, struct inlined_chain *chain,
			       struct source_position positions[DEEPEST_INLINING + 1])
{
	struct function *function =
		function_get(&program->programs->functions, program_function(program, address));
	chain->count = 0;
	chain->valid_until = UINT64_MAX;
	chain->is_always_empty = false;
	if (program->go_table) {
		go_inlined(program, address, chain, positions);
		return;
	}
	if (program->code_loads.count && !positions) {
		add_generated(program, address, chain);
		return;
	}
	pthread_mutex_lock(&program->lock);
	if (!program->scopes)
		program->scopes = read_units(program);
	if (!function->is_placed)
		place_function(program, function);

	struct scope *scope = find_function(program, address, &chain->valid_until);
	chain->is_always_empty = !scope || !read_scope(program->scopes, scope, FOR_INLINED)->children.count;
	while (scope && chain->count < DEEPEST_INLINING) {
		scope = find_child(read_scope(program->scopes, scope, FOR_INLINED), address,
				   &chain->valid_until);
		if (scope && !scope->function)
			scope->function = name_inlined(program, &scope->entry);
		if (scope && scope->function && positions)
			positions[chain->count] = position_of_call(program, &scope->entry);
		if (scope && scope->function)
			chain->functions[chain->count++] = scope->function;
	}
	if (positions)
		positions[chain->count] = program_line_locked(program, address);
	pthread_mutex_unlock(&program->lock);
}

void program_inlined(struct program *program, uint64_t address, struct inlined_chain *chain)
{
	program_inlined_positions(program, address, chain, NULL);
}

struct source_position program_function_line(struct program *program, uint64_t address)
{
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	program_inlined_positions(program, address, &chain, positions);
	const struct function *function =
		function_get(&program->programs->functions, program_function(program, address));
	return function->file && function->line ? (struct source_position){function->file, function->line}
						: positions[0];
}

bool program_has_source(struct program *program, uint64_t address)
{
	program_load(program);
	pthread_mutex_lock(&program->lock);
	if (!program->scopes)
		program->scopes = read_units(program);
	bool has_source =
		!program->scopes->units.children.count || find_function(program, address, &(uint64_t){0});
	pthread_mutex_unlock(&program->lock);
	return has_source;
}

void scopes_free(struct scopes *scopes)
{
	if (!scopes)
		return;
	for (struct scope *scope = scopes->newest; scope; scope = scope->older)
		vector_free(&scope->children);
	vector_free(&scopes->units.children);
	arena_free(&scopes->arena);
	free(scopes);
}
