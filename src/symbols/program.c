#include "symbols/program.h"

#include "base/text.h"
#include "symbols/code.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/mini_debug.h"
#include "symbols/find/locate_debug.h"
#include "symbols/kernel/kernel.h"

void programs_init(struct programs *programs, const struct search_paths *search, bool demangles)
{
	*programs = (struct programs){.search = search};
	functions_init(&programs->functions, demangles);
	running_kernel_init(&programs->running_kernel);
	elf_version(EV_CURRENT);
}

static void free_program(struct program *program)
{
	unwind_rules_free(&program->unwind_rules);
	code_loads_free(&program->code_loads);
	elf_file_close(&program->kcore);
	kallsyms_free(&program->kallsyms);
	buffer_free(&program->description);
	free(program->described_by);
	scopes_free(program->scopes);
	debug_info_close(&program->debug_info);
	vector_free(&program->with_landing_pads);
	symbol_table_free(&program->symbols);
	vector_free(&program->segments);
	elf_file_close(&program->debug_file);
	elf_file_close(&program->file);
	free(program->mismatch);
	pthread_mutex_destroy(&program->lock);
	free(program);
}

void programs_deinit(struct programs *programs)
{
	vector_each (program, &programs->all)
		free_program(*program);
	running_kernel_deinit(&programs->running_kernel);
	vector_free(&programs->all);
	map_free(&programs->by_path_and_id);
	names_free(&programs->names);
	functions_deinit(&programs->functions);
}

/* `boot` tells apart what path and build id do not. */
static struct program *add_program(struct programs *programs, enum program_kind kind, const char *path,
				   const struct build_id *build_id, uint64_t boot)
{
	path = names_intern_text(&programs->names, path);
	const char *id = names_intern_text(&programs->names, show_build_id(build_id).text);
	struct map_entry *entry = map_put(&programs->by_path_and_id, (uintptr_t)path, (uintptr_t)id ^ boot);
	if (entry->pointer)
		return entry->pointer;

	struct program *program = entry->pointer = NEW(struct program);
	program->programs = programs;
	program->index = (uint32_t)programs->all.count;
	program->kind = kind;
	program->path = path;
	program->name = names_intern(&programs->names, base_name(path), recorded_name_length(path));
	program->build_id = *build_id;
	pthread_mutex_init(&program->lock, NULL);
	vector_push(&programs->all, program);
	return program;
}

struct program *programs_add(struct programs *programs, enum program_kind kind, const char *path,
			     const struct build_id *build_id)
{
	return add_program(programs, kind, path, build_id, 0);
}

static struct program *add_generated(struct programs *programs, int32_t pid)
{
	AUTO_FREE char *path = format_text("/tmp/perf-%d.map", pid);
	return programs_add(programs, PROGRAM_GENERATED, path, &(struct build_id){0});
}

static bool is_kernel_page(const char *path)
{
	static const char *const pages[] = {"[vsyscall]", "[vectors]", "[sigpage]", "[uprobes]"};
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		if (strcmp(path, pages[i]) == 0)
			return true;
	return false;
}

struct program *programs_add_mapped(struct programs *programs, struct recorded_system *system, int32_t pid,
				    enum program_kind kind, const char *path, const struct build_id *build_id)
{
	if (kind == PROGRAM_GENERATED && !is_kernel_page(path))
		return add_generated(programs, pid);
	bool is_of_boot = kind == PROGRAM_KERNEL || kind == PROGRAM_MODULE;
	struct program *program =
		add_program(programs, kind, path, build_id, is_of_boot ? system->anchor_address : 0);
	if (!program->system)
		program->system = system;
	if (kind == PROGRAM_KERNEL)
		system->kernel = program;
	/* A JIT maps its dump only to get the path into the recording. */
	if (starts_with(program->name, "jit-") && ends_with(program->name, ".dump")) {
		struct program *generated = add_generated(programs, pid);
		generated->jitdump = program->path;
		generated->system = system;
	}
	return program;
}

struct program *programs_add_kernel_function(struct programs *programs, const struct recorded_system *system,
					     const char *name, uint64_t start, uint64_t size)
{
	struct program *program =
		add_program(programs, PROGRAM_MODULE, name, &(struct build_id){0}, hash_pair(start, size));
	program->system = system;
	program->only_function = (struct symbol){start, start + MIN(size, UINT64_MAX - start), program->path};
	return program;
}

/* What older versions of perf inject --jit write has no program headers. */
static void take_sections_as_segments(struct program *program)
{
	for (struct elf_section section = {0}; elf_file_next_section(&program->file, &section);) {
		struct cursor bytes = elf_section_bytes(&program->file, &section);
		if (section.header.sh_flags & SHF_ALLOC && section.header.sh_type != SHT_NOBITS &&
		    !bytes.overrun)
			vector_push(
				&program->segments,
				(struct load_segment){.address = section.header.sh_addr,
						      .offset = section.header.sh_offset,
						      .size = section.header.sh_size,
						      .bytes = bytes.at,
						      .is_code = section.header.sh_flags & SHF_EXECINSTR});
	}
}

static void read_segments(struct program *program)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(program->file.elf, i, &header); i++) {
		struct cursor bytes = elf_file_bytes(&program->file, header.p_offset, header.p_filesz);
		if (header.p_type == PT_LOAD)
			vector_push(&program->segments,
				    (struct load_segment){.address = header.p_vaddr,
							  .offset = header.p_offset,
							  .size = header.p_filesz,
							  .bytes = bytes.overrun ? NULL : bytes.at,
							  .is_code = header.p_flags & PF_X});
	}
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct frame_description *)left)->start,
		       ((const struct frame_description *)right)->start);
}

static void read_eh_frame(struct program *program)
{
	const struct elf_file *file = &program->file;
	struct elf_section section;
	if (!elf_file_find_section(file, ".eh_frame", &section))
		return;
	struct frame_descriptions all = {0};
	eh_frame_read((struct located_bytes){elf_section_bytes(file, &section), section.header.sh_addr,
					     file->header.e_ident[EI_CLASS] == ELFCLASS64},
		      &all);
	vector_each (function, &all) {
		symbol_table_add(&program->symbols,
				 (struct symbol){.start = function->start, .end = function->end});
		if (function->call_site_table)
			vector_push(&program->with_landing_pads, *function);
	}
	vector_sort(&program->with_landing_pads, by_start);
	vector_free(&all);
}

static void read_functions(struct program *program)
{
	struct symbol_table *symbols = &program->symbols;
	bool has_full_table = elf_add_symbols(&program->debug_file, SHT_SYMTAB, symbols) ||
			      elf_add_symbols(&program->file, SHT_SYMTAB, symbols);
	elf_add_symbols(&program->file, SHT_DYNSYM, symbols);
	elf_add_plt_stubs(&program->file, symbols);
	read_eh_frame(program);

	uint64_t code_size = 0, code_end = 0;
	vector_each (segment, &program->segments) {
		if (segment->is_code) {
			code_size += segment->size;
			code_end = MAX(code_end, segment->address + segment->size);
		}
	}
	symbol_table_finish(symbols, code_end);
	/* A stripped program still exports a few names, and a stripped library enough to be of use. */
	bool has_names = has_full_table ? symbols->named_bytes > 0 : symbols->named_bytes > code_size / 10;
	program->status = has_names ? PROGRAM_FOUND : PROGRAM_NO_SYMBOLS;
}

void program_read_file(struct program *program)
{
	struct elf_section symbols;
	if (!locate_debug_file(program->programs->search, program->path, &program->file,
			       &program->debug_file) &&
	    !elf_file_find_section(&program->file, ".symtab", &symbols))
		mini_debug_open(&program->file, &program->debug_file);
	read_segments(program);
	if (!program->segments.count)
		take_sections_as_segments(program);
	read_functions(program);
}

static bool find_file(struct program *program)
{
	const struct search_paths *search = program->programs->search;
	if (program->kind == PROGRAM_VDSO)
		return locate_vdso(search, &program->build_id,
				   is_running_release(program->system) &&
					   strcmp(program->path, "[vdso]") == 0,
				   &program->file);
	struct wanted_file wanted = {.path = program->path, .build_id = &program->build_id};
	bool found = program->kind == PROGRAM_FILE && locate_program(search, &wanted, &program->file);
	program->mismatch = wanted.mismatch;
	return found;
}

static void load(struct program *program)
{
	if (program->kind == PROGRAM_KERNEL && program->system)
		kernel_load(program);
	else if (program->kind == PROGRAM_MODULE && program->system)
		kernel_module_load(program);
	else if (program->kind == PROGRAM_GENERATED && jit_load(program))
		program->status = PROGRAM_FOUND;
	else if (find_file(program))
		program_read_file(program);
	if (program->status == PROGRAM_MISSING && program->mismatch)
		program->status = PROGRAM_MISMATCH;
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

uint64_t program_address_of_offset(struct program *program, uint64_t offset)
{
	program_load(program);
	if (program->kind == PROGRAM_KERNEL || program->kind == PROGRAM_MODULE)
		return offset + program->offset_bias;
	vector_each (segment, &program->segments)
		if (offset - segment->offset < segment->size)
			return segment->address + (offset - segment->offset);
	return offset;
}

struct cursor program_bytes(struct program *program, uint64_t address)
{
	program_load(program);
	vector_each (segment, &program->segments) {
		uint64_t skipped = address - segment->address;
		if (skipped < segment->size && segment->bytes)
			return cursor_over(segment->bytes + skipped, segment->size - skipped, false);
	}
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
	symbol = &program->symbols.symbols.at[symbol->whole];
	bool is_stub = symbol->is_stub || is_thunk(program, symbol->start);
	return function_starting_at(functions, program, symbol->start, symbol->name,
				    is_stub ? FUNCTION_IS_STUB : 0);
}

function_id program_function_at_time(struct program *program, uint64_t address, uint64_t time)
{
	program_load(program);
	const struct code_load *code = code_load_at(&program->code_loads, address, time);
	if (!code || !code->name[0])
		return program_function(program, address);
	return function_named(&program->programs->functions, program, code->name, strlen(code->name));
}
