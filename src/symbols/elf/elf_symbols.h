/* Fills a symbol table from ELF files. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/symbol_table.h"

/* The functions in sections of `type`, SHT_SYMTAB or SHT_DYNSYM. False if there is no such section. */
bool elf_add_symbols(const struct elf_file *, unsigned type, struct symbol_table *);

/* Those in one section of a relocatable file, which has been placed at `address`. */
void elf_add_section_symbols(const struct elf_file *, const struct elf_section *, uint64_t address,
			     struct symbol_table *);

/* The value of a symbol of any type, or 0. */
uint64_t elf_symbol_address(const struct elf_file *, const char *wanted);

/* Each PLT entry, as "callee@plt". The table has the file's symbols already. */
void elf_add_plt_stubs(const struct elf_file *, struct symbol_table *);
