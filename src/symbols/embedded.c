#include "symbols/embedded.h"

#include "symbols/program.h"

void embedded_symbols_attach(struct program *program, const struct embedded_symbols *given)
{
	struct embedded_symbols *own = &program->embedded;
	struct names *names = &program->programs->names;
	if (own->source == given)
		return;
	own->source = given;
	own->bias = given->bias;
	if (given->shown_name)
		program->name = names_intern_text(names, given->shown_name);
	vector_each (symbol, &given->symbols)
		vector_push(&own->symbols, (struct symbol){symbol->start, symbol->end,
							   names_intern_text(names, symbol->name)});
}

/* Where the module's file was not at hand, its functions are among the kernel's, as "NAME [MODULE]". */
static void add_from_kernel(struct program *module, const struct program *kernel)
{
	const struct process_mapping *place = module->mappings.at;
	vector_each (symbol, &kernel->embedded.symbols) {
		if (symbol->start < place->start || symbol->start >= place->end)
			continue;
		uint64_t start = symbol->start - place->start + module->embedded.bias;
		const char *name =
			names_intern(&module->symbols.names, symbol->name, strcspn(symbol->name, " "));
		symbol_table_add(
			&module->symbols,
			(struct symbol){start, start + MIN(symbol->end, place->end) - symbol->start, name});
	}
}

void embedded_symbols_load(struct program *program)
{
	vector_each (symbol, &program->embedded.symbols)
		symbol_table_add(&program->symbols, *symbol);
	if (program->kind == PROGRAM_MODULE && program->mappings.count && program->system->kernel)
		add_from_kernel(program, program->system->kernel);
	if (!program->symbols.symbols.count)
		return;
	symbol_table_finish(&program->symbols, 0);
	program->offset_bias = program->embedded.bias;
	program->described_by = copy_text("the recording's own symbols");
	program->status = PROGRAM_FOUND;
}
