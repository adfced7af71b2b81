/* Finds a program's ELF file, and reads its segments and its functions. */
#include "base/file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/mini_debug.h"
#include "symbols/find/elf_search.h"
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
	struct rejection *loss = &program->debug_info.loss;
	struct elf_section symbols;
	bool is_found = find_debug_file(&program->programs->finders, program->path, &program->file,
					&program->debug_file, loss);
	if (is_found || elf_file_find_section(&program->file, ".debug_info", &symbols))
		rejection_free(loss);
	if (!is_found && !elf_file_find_section(&program->file, ".symtab", &symbols))
		mini_debug_open(&program->file, &program->debug_file);
	read_segments(program);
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
	rejection_free(&program->debug_info.loss);
	elf_file_close(&program->debug_file);
	elf_file_close(&program->file);
	program->status = PROGRAM_MISSING;
}

static bool accept_fitting(struct file_query *query, const struct offered_file *candidate)
{
	struct program *program = query->context;
	bool is_replaced = !query->build_id.size && strcmp(candidate->path, program->path) == 0 &&
			   fit_is_replaced(&program->evidence, candidate->descriptor);
	if (!accept_program(query, candidate, &program->file))
		return false;
	program_read_file(program);
	struct fit_score fit = fit_measure(program);
	if (!fit_is_mismatch(fit, is_replaced)) {
		program->is_unverified = is_replaced && program->evidence.offsets.count && !fit.tested;
		return true;
	}
	program_forget_file(program);
	return file_query_reject(query, candidate, true,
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
				   .accept = accept_fitting,
				   .context = program,
				   .rejection = &program->rejection};
}

unsigned program_elf_class(struct program *program)
{
	struct file_query query = program_query(program);
	struct elf_file file;
	query.rejection = NULL;
	if (!program->elf_class && find_program(&program->programs->finders, query, &file)) {
		program->elf_class = file.header.e_ident[EI_CLASS];
		elf_file_close(&file);
	}
	return program->elf_class;
}
