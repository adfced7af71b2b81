/* An open ELF file, and the few things that everyone asks of one. All zeros is no file. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "symbols/build_id.h"

#include <gelf.h>

struct elf_file {
	Elf *elf;
	char *path;	/* for messages; it is never opened again */
	int descriptor; /* -1 unless the file has DWARF that libdw has yet to open */
	GElf_Ehdr header;
	struct build_id build_id;
	VECTOR(void *) owned; /* memory that libelf points into */
};

struct elf_section {
	Elf_Scn *handle;
	const char *name;
	GElf_Shdr header;
};

/* Takes over `descriptor`, which may be -1. False if it is no ELF file. */
bool elf_file_open(struct elf_file *, int descriptor, const char *path);

/* Takes over `bytes`, from malloc(). */
bool elf_file_open_memory(struct elf_file *, void *bytes, size_t size, const char *path);
void elf_file_close(struct elf_file *);

/* Steps `section`, which starts as all zeros, through the file's sections. */
bool elf_file_next_section(const struct elf_file *, struct elf_section *);

/* Finds a section that has contents in this file. */
bool elf_file_find_section(const struct elf_file *, const char *name, struct elf_section *);

/* Bytes as they lie in the file. An overrun cursor if they do not. */
struct cursor elf_file_bytes(const struct elf_file *, uint64_t offset, uint64_t size);
struct cursor elf_section_bytes(const struct elf_file *, const struct elf_section *);

/* From an address of the linker's to the end of its segment; empty if no segment has it. */
struct cursor elf_file_bytes_at(const struct elf_file *, uint64_t address);

/* The contents of a note. An overrun cursor if there is none. */
struct cursor elf_file_find_note(const struct elf_file *, const char *owner, uint32_t type);

/* False for a separate debug file, whose code sections have no contents. */
bool elf_file_has_code(const struct elf_file *);
bool elf_file_has_dwarf(const struct elf_file *);

struct build_id elf_build_id_in_notes(struct cursor notes);
