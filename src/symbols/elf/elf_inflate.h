/* Decompresses debug sections for libdw. libelf is slow at zlib, and has zstd only in some builds. */
#pragma once

#include "symbols/elf/elf_file.h"

/* From then on libelf gives the section's plain contents. False if it is compressed and cannot be unpacked.
 */
bool elf_section_inflate(struct elf_file *, struct elf_section *);
