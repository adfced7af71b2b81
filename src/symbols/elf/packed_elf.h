/* ELF files that come compressed as a whole. */
#pragma once

#include "symbols/elf/elf_file.h"

/* As elf_file_open(), but a kernel module may be in xz, gzip or zstd. */
bool packed_elf_open(struct elf_file *, int descriptor, const char *path);

/* MiniDebugInfo: the symbols that a stripped program keeps in its .gnu_debugdata section. */
bool mini_debug_open(const struct elf_file *program, struct elf_file *unpacked);
