/* MiniDebugInfo: the symbols that a stripped program keeps, packed, in its .gnu_debugdata section. */
#pragma once

#include "symbols/elf/elf_file.h"

bool mini_debug_open(const struct elf_file *program, struct elf_file *unpacked);
