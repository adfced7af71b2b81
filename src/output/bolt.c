/* Writes what perf2bolt --pa reads: "B from to count mispredicts" and "F start end count", at the linker's
 * addresses. That format has no place for plain samples, so those are written as the .fdata that
 * perf2bolt -nl would make of them. */
#include "base/text.h"
#include "output/format.h"
#include "pgo/profile.h"

#include <inttypes.h>

static void write_branches(const struct profile *profile, struct destination *destination)
{
	struct rows branches = profile_branches(profile);
	vector_each (branch, &branches) {
		buffer_printf(&destination->own.bytes, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
			      is_inside(branch->first) ? branch->first : 0,
			      is_inside(branch->second) ? branch->second : 0, branch->count,
			      map_get(&profile->mispredicts, branch->first, branch->second));
		destination_spill(destination);
	}
	vector_free(&branches);
}

static bool comes_from_other_function(const struct profile *profile, const struct step *step)
{
	const struct symbol_table *symbols = &profile->program->symbols;
	uint64_t end;
	return step->from == OUTSIDE ||
	       (step->from != NOWHERE &&
		symbol_table_find(symbols, step->from, &end) != symbol_table_find(symbols, step->to, &end));
}

/* "f" marks a range that was entered from another function: after a return, BOLT then counts the way from
 * the call too. It checks ranges against the code itself. */
static void write_ranges(const struct profile *profile, struct destination *destination, char letter)
{
	struct steps steps = profile_steps(profile);
	struct map counts = {0};
	vector_each (step, &steps)
		if (is_inside(step->end) && comes_from_other_function(profile, step) == (letter == 'f'))
			map_put(&counts, step->to, step->end)->value += step->count;
	vector_free(&steps);
	struct rows ranges = rows_take(&counts);
	vector_each (range, &ranges) {
		buffer_printf(&destination->own.bytes, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", letter,
			      range->first, range->second, range->count);
		destination_spill(destination);
	}
	vector_free(&ranges);
}

struct bolt_function {
	uint64_t start, size;
	const char *name;
	bool is_local;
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
	return functions;
}

static bool write_addresses(const struct profile *profile, struct destination *destination,
			    struct error *error)
{
	struct bolt_functions functions = read_functions(&profile->program->file);
	struct rows addresses = profile_addresses(profile);
	struct buffer *out = &destination->own.bytes;
	struct names names = {0};
	struct map locals_by_name = {0};
	size_t next = 0, written = 0;
	buffer_add_text(out, "no_lbr\n");
	vector_each (function, &functions) {
		uintptr_t name = (uintptr_t)names_intern_text(&names, function->name);
		uint64_t local_number = function->is_local ? ++map_put(&locals_by_name, name, 0)->value : 0;
		for (; next < addresses.count && addresses.at[next].first < function->start + function->size;
		     next++) {
			const struct row *row = &addresses.at[next];
			if (row->first < function->start)
				continue;
			buffer_add_text(out, "1 ");
			add_escaped(out, function->name, " \\", (const char *const[]){"\\ ", "\\\\"});
			if (local_number)
				buffer_printf(out, "/%" PRIu64, local_number);
			buffer_printf(out, " %" PRIx64 " %" PRIu64 "\n", row->first - function->start,
				      row->count);
			written++;
		}
	}
	map_free(&locals_by_name);
	names_free(&names);
	vector_free(&addresses);
	vector_free(&functions);
	return written || fail(error,
			       "%s: no sample lies in a function of its symbol table, so BOLT can use none; "
			       "give the unstripped program with --profile-for FILE",
			       profile->path);
}

static bool write_bolt(const struct profile *profile, struct destination *destination, struct error *error)
{
	if (profile_has_only_addresses(profile))
		return write_addresses(profile, destination, error);
	write_branches(profile, destination);
	write_ranges(profile, destination, 'F');
	write_ranges(profile, destination, 'f');
	return true;
}

const struct format bolt_format = {
	.name = "bolt",
	.how_to_open = "give it to BOLT, as perfreel-compilers(7) shows",
	.purpose = "for perf2bolt --pa",
	.needs = NEEDS_PROFILE,
	.write_profile = write_bolt,
};
