/* Finds a program's ELF file, and reads its segments and its functions. */
#include "base/file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/packed_elf.h"
#include "symbols/find/elf_search.h"
#include "symbols/go/pclntab.h"
#include "symbols/program.h"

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

static void read_segments(const struct elf_file *file, struct segments *segments)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		struct cursor bytes = elf_file_bytes(file, header.p_offset, header.p_filesz);
		if (header.p_type == PT_LOAD)
			vector_push(segments, (struct load_segment){.address = header.p_vaddr,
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
	if (!has_full_table && program->go_table)
		go_table_add_symbols(program->go_table, symbols);
	if (!has_full_table &&
	    program->kind != PROGRAM_KERNEL) /* whose embedded addresses are those of the run */
		vector_each (symbol, &program->embedded.symbols)
			symbol_table_add(symbols, *symbol);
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
	bool has_names = symbols->named_bytes >
			 (has_full_table || program->embedded.symbols.count ? 0 : code_size / 10);
	program->status = has_names ? PROGRAM_FOUND : PROGRAM_NO_SYMBOLS;
}

static bool has_debug_info(const struct elf_file *file)
{
	struct elf_section section;
	return elf_file_find_section(file, ".debug_info", &section) ||
	       elf_file_find_section(file, ".zdebug_info", &section);
}

void program_read_file(struct program *program)
{
	struct rejection *loss = &program->debug_info.loss;
	struct elf_section symbols;
	struct file_query query = program_query(program);
	query.rejection = loss;
	bool is_found =
		find_debug_file(&program->programs->finders, query, &program->file, &program->debug_file);
	if (is_found || has_debug_info(&program->file))
		rejection_free(loss);
	if (!is_found && !elf_file_find_section(&program->file, ".symtab", &symbols))
		mini_debug_open(&program->file, &program->debug_file);
	read_segments(&program->file, &program->segments);
	if (!has_debug_info(&program->file) && !has_debug_info(&program->debug_file))
		program->go_table = go_table_open(&program->file);
	if (!program->segments.count)
		take_sections_as_segments(program);
	read_functions(program);
}

void program_forget_file(struct program *program)
{
	vector_free(&program->with_landing_pads);
	symbol_table_free(&program->symbols);
	program->symbols = (struct symbol_table){0};
	vector_free(&program->segments);
	go_table_free(program->go_table);
	program->go_table = NULL;
	rejection_free(&program->debug_info.loss);
	elf_file_close(&program->debug_file);
	elf_file_close(&program->file);
	program->status = PROGRAM_MISSING;
}

/* Whether the file at the recorded path is another than the one that was mapped from there. */
static bool is_replacement(const struct program *program, const struct offered_file *candidate)
{
	size_t length = undeleted_length(program->path);
	return strlen(candidate->path) == length && strncmp(candidate->path, program->path, length) == 0 &&
	       (program->path[length] || fit_is_replaced(&program->evidence, candidate->descriptor));
}

static bool accept_fitting(struct file_query *query, const struct offered_file *candidate)
{
	struct program *program = query->context;
	bool is_replaced = !query->build_id.size && is_replacement(program, candidate);
	if (!accept_program(query, candidate, &program->file))
		return false;
	program_read_file(program);
	struct fit_score fit = fit_measure(program, &program->evidence);
	bool has_rivals = program->programs->finders.paths->roots.count > 1; /* each with a /lib of its own */
	if (!fit_is_mismatch(fit, is_replaced || has_rivals)) {
		program->is_unverified = is_replaced && program->evidence.offsets.count && !fit.tested;
		return true;
	}
	program_forget_file(program);
	return file_query_reject(query, candidate, REJECTED_AS_MISMATCH,
				 "does not fit %u of the %u sampled addresses that were tested",
				 fit.impossible + fit.unlikely, fit.tested);
}

struct file_query program_query(struct program *program)
{
	return (struct file_query){.role = program->kind == PROGRAM_VDSO     ? FILE_VDSO
					   : program->kind == PROGRAM_KERNEL ? FILE_VMLINUX
									     : FILE_PROGRAM,
				   .path = program->path,
				   .build_id = program->build_id,
				   .release = program->system ? program->system->release : NULL,
				   .mappings =
					   program->kind == PROGRAM_FILE || program->kind == PROGRAM_GENERATED
						   ? &program->mappings
						   : NULL,
				   .guest = program_guest(program),
				   .accept = accept_fitting,
				   .context = program,
				   .rejection = &program->rejection};
}

const struct program_headers *program_peek(struct program *program)
{
	struct program_headers *headers = &program->headers;
	struct file_query query = program_query(program);
	struct elf_file file;
	query.rejection = NULL;
	if (!headers->is_read && find_program(&program->programs->finders, query, &file)) {
		headers->elf_class = file.header.e_ident[EI_CLASS];
		read_segments(&file, &headers->segments);
		vector_each (segment, &headers->segments)
			segment->bytes = NULL;
		elf_file_close(&file);
	}
	headers->is_read = true;
	return headers;
}
