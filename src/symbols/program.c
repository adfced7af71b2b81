#include "symbols/program.h"

#include "base/text.h"
#include "symbols/code.h"
#include "symbols/jit/choice.h"
#include "symbols/kernel/kernel.h"
#include "symbols/vdso.h"

static const enum program_status status_after[] = {
	[REJECTED_AS_UNREADABLE] = PROGRAM_UNREADABLE,
	[REJECTED_AS_MISMATCH] = PROGRAM_MISMATCH,
	[REJECTED_AS_UNCERTAIN] = PROGRAM_MISSING,
};

static void load(struct program *program)
{
	struct file_query query = program_query(program);
	if (program->kind == PROGRAM_KERNEL && program->system)
		kernel_load(program);
	else if (program->kind == PROGRAM_MODULE && program->system)
		kernel_module_load(program);
	else if (program->kind == PROGRAM_GENERATED && jit_load(program))
		program->status = PROGRAM_FOUND;
	else if (program->file.elf)
		program_read_file(program);
	else if (program->kind == PROGRAM_FILE || program->kind == PROGRAM_VDSO)
		find_file(&program->programs->finders, &query);
	if (program->status == PROGRAM_MISSING && program->kind == PROGRAM_VDSO && !program->build_id.size)
		vdso_load_from_cache(program);
	if (program->status == PROGRAM_MISSING && !program->symbols.symbols.count)
		embedded_symbols_load(program);
	if (program->status == PROGRAM_MISSING && program->rejection.path)
		program->status = status_after[program->rejection.kind];
}

void program_load(struct program *program)
{
	if (likely(program->is_loaded))
		return;
	pthread_mutex_lock(&program->lock);
	if (!program->is_loaded)
		load(program);
	program->is_loaded = true;
	pthread_mutex_unlock(&program->lock);
}

bool program_is_generated(const struct program *program)
{
	const char *name = program->name;
	return (starts_with(name, "perf-") && ends_with(name, ".map")) ||
	       (starts_with(name, "jitted-") && ends_with(name, ".so"));
}

const char *program_shown_name(const struct program *program)
{
	return !program ? "" : program_is_generated(program) ? "[jit]" : program->name;
}

bool program_try_generated(struct program *program)
{
	program_load(program);
	if (program->status == PROGRAM_FOUND)
		return true;
	rejection_free(&program->rejection);
	program->status = PROGRAM_MISSING;
	program->is_loaded = false;
	return false;
}

uint64_t program_address_of_offset(struct program *program, uint64_t offset)
{
	program_load(program);
	if (is_kernel_code(program->kind))
		return offset + program->offset_bias;
	vector_each (segment, &program->segments)
		if (offset - segment->offset < segment->size)
			return segment->address + (offset - segment->offset);
	return offset + program->offset_bias;
}

struct cursor program_segment_bytes(const struct program *program, uint64_t address)
{
	vector_each (segment, &program->segments) {
		uint64_t skipped = address - segment->address;
		if (skipped < segment->size && segment->bytes)
			return cursor_over(segment->bytes + skipped, segment->size - skipped, false);
	}
	return cursor_over(NULL, 0, false);
}

struct cursor program_bytes(struct program *program, uint64_t address)
{
	program_load(program);
	struct cursor bytes = program_segment_bytes(program, address);
	if (cursor_left(&bytes))
		return bytes;
	const struct code_load *code = code_load_at(&program->code_loads, address, UINT64_MAX);
	if (code && code->bytes)
		return cursor_over(code->bytes + (address - code->start), code->end - address, false);
	return cursor_over(NULL, 0, false);
}

static bool is_thunk(struct program *program, uint64_t address)
{
	const struct arch_idioms *idioms = &arch_get(program_architecture(program))->idioms;
	return idioms->is_thunk && idioms->is_thunk(program_bytes(program, address));
}

function_id program_function(struct program *program, uint64_t address)
{
	struct functions *functions = &program->programs->functions;
	uint64_t end;
	program_load(program);
	const struct symbol *symbol = symbol_table_find(&program->symbols, address, &end);
	if (!symbol)
		return function_starting_at(functions, program, address, NULL, FUNCTION_HAS_NO_BOUNDS);
	_Atomic function_id *known = &program->symbols.functions[symbol->whole];
	if (!*known) {
		symbol = &program->symbols.symbols.at[symbol->whole];
		bool is_stub = symbol->is_stub || is_thunk(program, symbol->start);
		*known = function_starting_at(functions, program, symbol->start, symbol->name,
					      is_stub ? FUNCTION_IS_STUB : 0);
	}
	return *known;
}

function_id program_function_at_time(struct program *program, uint64_t address, uint64_t time)
{
	program_load(program);
	const struct code_load *code = code_load_at(&program->code_loads, address, time);
	if (!code || !code->name[0])
		return program_function(program, address);
	return function_named(&program->programs->functions, program, code->name, strlen(code->name));
}
