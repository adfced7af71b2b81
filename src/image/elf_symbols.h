/* Fills a symbol table from ELF files. */
#pragma once

#include "image/elf_file.h"
#include "image/symbol_table.h"

/* The functions in sections of `type`, SHT_SYMTAB or SHT_DYNSYM. False if there is no such section. */
bool elf_add_symbols(const struct elf_file *, unsigned type, struct symbol_table *);

/* Each PLT entry, as "callee@plt". */
void elf_add_plt_stubs(const struct elf_file *, struct symbol_table *);
