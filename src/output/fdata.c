/* A place is "1 FUNCTION OFFSET", or "0 [unknown] 0" outside the program's functions. With branches, a line
 * is two places, the mispredictions and the count. With plain samples it is one place and the count. */
#include "output/fdata.h"

#include "base/text.h"
#include "pgo/fall_throughs.h"
#include "symbols/code.h"

#include <inttypes.h>

struct bolt_function {
	uint64_t start, size;
	const char *name;
	uint64_t local_number; /* tells apart the static functions of one name; 0 for a global one */
};

struct bolt_functions {
	struct bolt_function *at;
	size_t count, capacity;
};

static int by_start(const void *left, const void *right)
{
	const struct bolt_function *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->name, b->name);
}

static void number_locals(struct bolt_functions *functions)
{
	struct names names = {0};
	struct map counts = {0};
	vector_each (function, functions)
		if (function->local_number)
			function->local_number =
				++map_put(&counts, (uintptr_t)names_intern_text(&names, function->name), 0)
					  ->value;
	map_free(&counts);
	names_free(&names);
}

/* As they stand in the symbol table: BOLT neither demangles names nor joins a function's parts. */
static struct bolt_functions read_functions(const struct elf_file *file)
{
	struct bolt_functions functions = {0};
	struct elf_section table;
	Elf_Data *data =
		elf_file_find_section(file, ".symtab", &table) ? elf_getdata(table.handle, NULL) : NULL;
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, table.header.sh_link, symbol.st_name);
		if (name && *name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			vector_push(&functions,
				    (struct bolt_function){symbol.st_value, symbol.st_size, name,
							   GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
	}
	vector_sort(&functions, by_start);
	number_locals(&functions);
	return functions;
}

/* NULL if there is none. Of aliases, the first by name. */
static const struct bolt_function *function_at(const struct bolt_functions *functions, uint64_t address)
{
	size_t before = count_while(i, functions->count, functions->at[i].start <= address);
	if (!before)
		return NULL;
	const struct bolt_function *function = &functions->at[before - 1];
	while (function > functions->at && function[-1].start == function->start)
		function--;
	return address - function->start < function->size ? function : NULL;
}

static void add_place(struct buffer *out, const struct bolt_function *function, uint64_t address)
{
	if (!function) {
		buffer_add_text(out, "0 [unknown] 0 ");
		return;
	}
	buffer_add_text(out, "1 ");
	add_escaped(out, function->name, " \\", (const char *const[]){"\\ ", "\\\\"});
	if (function->local_number)
		buffer_printf(out, "/%" PRIu64, function->local_number);
	buffer_printf(out, " %" PRIx64 " ", address - function->start);
}

/* Each of these returns how many lines it added. */
static size_t add_samples(struct buffer *out, const struct profile *profile,
			  const struct bolt_functions *functions)
{
	struct rows addresses = profile_addresses(profile);
	size_t lines = 0;
	buffer_add_text(out, "no_lbr\n");
	vector_each (row, &addresses) {
		const struct bolt_function *function = function_at(functions, row->first);
		if (!function)
			continue;
		add_place(out, function, row->first);
		buffer_printf(out, "%" PRIu64 "\n", row->count);
		lines++;
	}
	vector_free(&addresses);
	return lines;
}

static size_t add_edge(struct buffer *out, const struct bolt_functions *functions, struct row edge,
		       uint64_t mispredicts)
{
	const struct bolt_function *from = function_at(functions, edge.first),
				   *to = function_at(functions, edge.second);
	if (!from && !to)
		return 0;
	add_place(out, from, edge.first);
	add_place(out, to, edge.second);
	buffer_printf(out, "%" PRIu64 " %" PRIu64 "\n", mispredicts, edge.count);
	return 1;
}

/* BOLT would take a return for a call or a jump, so returns are left out. */
static size_t add_edges(struct buffer *out, const struct profile *profile,
			const struct bolt_functions *functions)
{
	struct rows branches = profile_branches(profile), fall_throughs = profile_fall_throughs(profile);
	struct code_reader code;
	size_t lines = 0;
	code_reader_init(&code, profile->program);
	vector_each (branch, &branches)
		if (code_kind_at(&code, branch->first) != INSTRUCTION_RETURN)
			lines += add_edge(out, functions, *branch,
					  map_get(&profile->mispredicts, branch->first, branch->second));
	vector_each (edge, &fall_throughs)
		lines += add_edge(out, functions, *edge, 0);
	code_reader_deinit(&code);
	vector_free(&fall_throughs);
	vector_free(&branches);
	return lines;
}

bool write_fdata(const struct profile *profile, struct destination *destination, struct error *error)
{
	struct bolt_functions functions = read_functions(&profile->program->file);
	struct buffer *out = &destination->own.bytes;
	size_t lines = profile_has_only_addresses(profile) ? add_samples(out, profile, &functions)
							   : add_edges(out, profile, &functions);
	vector_free(&functions);
	return lines || fail(error,
			     "%s: no sample lies in a function of its symbol table, so BOLT can use none; "
			     "give the unstripped program with --profile-for FILE",
			     profile->path);
}
