#include "symbols/aliases.h"

#include "arch/arch.h"
#include "base/text.h"
#include "symbols/program.h"

struct alias {
	uint64_t start;
	const char *name;
	bool is_ifunc; /* that can pick the function at `start` */
};

struct program_aliases {
	const struct symbol_table *table;
	VECTOR(struct alias) all; /* by start */
	struct map start_by_name; /* filled once a function without a start is asked about */
};

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct alias *)left)->start, ((const struct alias *)right)->start);
}

/* An IFUNC's symbol is that of a resolver, which returns one of the functions whose addresses it takes. */
static void add_implementations(struct program_aliases *index, struct program *program,
				const struct symbol *ifunc)
{
	const struct arch *arch = arch_get(arch_of_elf_machine(program->file.header.e_machine));
	if (!arch->find_addresses)
		return;
	struct cursor code = program_bytes(program, ifunc->start);
	struct addresses taken = {0};
	arch->find_addresses(cursor_take(&code, MIN(ifunc->end - ifunc->start, cursor_left(&code)), 1),
			     ifunc->start, &taken);
	vector_each (address, &taken)
		vector_push(&index->all, (struct alias){*address, ifunc->name, true});
	vector_free(&taken);
}

static void add_symbol(struct program_aliases *index, struct program *program, const struct symbol *symbol)
{
	if (symbol->name)
		vector_push(&index->all, (struct alias){symbol->start, symbol->name});
	if (symbol->is_ifunc)
		add_implementations(index, program, symbol);
}

/* Text names its functions, so its programs are never read. A copy is, which the conversion does not see. */
static struct program *with_symbols(struct aliases *aliases, struct program *program)
{
	program_load(program);
	if (program->kind == PROGRAM_FILE && program->status == PROGRAM_FOUND &&
	    !program->symbols.symbols.count) {
		if (!aliases->copies) {
			aliases->copies = NEW(struct programs);
			programs_init(aliases->copies, program->programs->finders.paths, true);
		}
		program = programs_add(aliases->copies, PROGRAM_FILE, program->path, &program->build_id);
		program_load(program);
	}
	return program;
}

static struct program_aliases *index_of(struct aliases *aliases, struct program *program)
{
	struct map_entry *entry = map_put(&aliases->by_program, (uintptr_t)program, 0);
	if (entry->pointer)
		return entry->pointer;
	struct program_aliases *index = entry->pointer = NEW(struct program_aliases);
	program = with_symbols(aliases, program);
	index->table = &program->symbols;
	vector_each (symbol, &program->symbols.symbols)
		add_symbol(index, program, symbol);
	vector_each (symbol, &program->symbols.aliases)
		add_symbol(index, program, symbol);
	vector_sort(&index->all, by_start);
	return index;
}

static uintptr_t key_of(struct aliases *aliases, const char *symbol)
{
	return (uintptr_t)names_intern(&aliases->names, symbol, symbol_stem_length(symbol, strlen(symbol)));
}

static void index_by_name(struct aliases *aliases, struct program_aliases *index,
			  const struct symbol *symbols, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (symbols[i].name && !strstr(symbols[i].name, ".cold"))
			map_put(&index->start_by_name, key_of(aliases, symbols[i].name), 0)->value =
				symbols[i].start | !symbols[i].start;
}

/* 0 if the program is not at hand, or has no such symbol. */
static uint64_t start_of(struct aliases *aliases, struct program_aliases *index,
			 const struct function *function)
{
	const struct symbol_table *table = index->table;
	if (function->start || !function->symbol)
		return function->start;
	if (!index->start_by_name.count) {
		index_by_name(aliases, index, table->symbols.at, table->symbols.count);
		index_by_name(aliases, index, table->aliases.at, table->aliases.count);
	}
	return map_get(&index->start_by_name, key_of(aliases, function->symbol), 0);
}

static void add_name(struct aliases *aliases, struct symbol_names *found, const char *name, size_t length)
{
	vector_push(found, names_intern(&aliases->names, name, length));
}

/* Text is often read where its programs are not. glibc's internal names then still give the public ones
 * away: __GI___libc_free is free, and __strlen_avx2 is strlen. */
static void guess_glibc_names(struct aliases *aliases, const char *symbol, struct symbol_names *found)
{
	static const char *const prefixes[] = {"__GI_", "__libc_", "_IO_new_", "_IO_", "__"};
	static const char *const variants[] = {"_sse",	"_ssse3", "_avx",   "_evex", "_erms",	"_fma",
					       "_simd", "_sve",	  "_asimd", "_mops", "_generic"};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (starts_with(symbol, prefixes[i])) {
			symbol += strlen(prefixes[i]);
			vector_push(found, symbol);
		}
	}
	for (size_t i = 0; i < COUNT_OF(variants); i++) {
		const char *variant = strstr(symbol, variants[i]);
		if (variant)
			add_name(aliases, found, symbol, (size_t)(variant - symbol));
	}
	if (starts_with(symbol, "memmove_") || starts_with(symbol, "memcpy_")) { /* they share their code */
		vector_push(found, "memcpy");
		vector_push(found, "memmove");
	}
}

static bool is_glibc(const struct program *program)
{
	return starts_with(program->name, "libc.so") || starts_with(program->name, "libc-2.") ||
	       starts_with(program->name, "libm.so") || starts_with(program->name, "libm-2.");
}

void aliases_find(struct aliases *aliases, const struct function *function, struct symbol_names *found)
{
	if (!function->program || function->traits & FUNCTION_IS_STUB)
		return;
	struct program_aliases *index = index_of(aliases, function->program);
	uint64_t start = start_of(aliases, index, function);
	if (!start && function->symbol && is_glibc(function->program))
		guess_glibc_names(aliases, function->symbol, found);
	const struct alias *all = index->all.at;
	size_t end = start ? count_while(i, index->all.count, all[i].start <= start) : 0;
	for (; end && all[end - 1].start == start; end--)
		vector_push(found, all[end - 1].name);
}

static bool has_ifuncs(struct aliases *aliases, const struct program *program)
{
	struct map_entry *entry = map_put(&aliases->with_ifuncs, (uintptr_t)program, 0);
	if (!entry->value) {
		bool is_found = false;
		vector_each (symbol, &program->symbols.symbols)
			is_found |= symbol->is_ifunc;
		entry->value = 1U + is_found;
	}
	return entry->value > 1;
}

const char *aliases_find_ifunc(struct aliases *aliases, const struct function *function)
{
	if (!function->program || !function->start ||
	    function->traits & (FUNCTION_IS_STUB | FUNCTION_IS_INLINED) ||
	    !has_ifuncs(aliases, function->program))
		return NULL;
	const struct program_aliases *index = index_of(aliases, function->program);
	const struct alias *all = index->all.at;
	const char *first = NULL;
	size_t end = count_while(i, index->all.count, all[i].start <= function->start);
	for (; end && all[end - 1].start == function->start; end--)
		if (all[end - 1].is_ifunc && all[end - 1].name &&
		    (!first || strcmp(all[end - 1].name, first) < 0))
			first = all[end - 1].name;
	return first;
}

/* The system calls without arguments, whose 32-bit and 64-bit entry points are one function. */
static bool has_one_entry_point(const char *system_call)
{
	static const char *const names[] = {
		"getpid",	"getppid",	   "gettid",	   "getuid",	  "geteuid",
		"getgid",	"getegid",	   "getpgrp",	   "setsid",	  "fork",
		"vfork",	"pause",	   "sync",	   "sched_yield", "munlockall",
		"inotify_init", "restart_syscall", "rt_sigreturn", "vhangup",	  "ni_syscall"};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(system_call, names[i]) == 0)
			return true;
	return false;
}

char *usual_alias(const struct program *program, const char *symbol)
{
	static const char prefix[] = "__ia32_sys_";
	if (is_glibc(program) && strcmp(symbol, "cfree") == 0)
		return copy_text("free");
	if (starts_with(symbol, prefix) && has_one_entry_point(symbol + strlen(prefix)))
		return format_text("__x64_sys_%s", symbol + strlen(prefix));
	return NULL;
}

void aliases_free(struct aliases *aliases)
{
	map_each (entry, &aliases->by_program) {
		struct program_aliases *index = entry->pointer;
		vector_free(&index->all);
		map_free(&index->start_by_name);
		free(index);
	}
	map_free(&aliases->by_program);
	map_free(&aliases->with_ifuncs);
	names_free(&aliases->names);
	if (aliases->copies)
		programs_deinit(aliases->copies);
	free(aliases->copies);
}
