/* Distributions compress their debug info, and ISA-L inflates it three times as fast as libelf's zlib. */
#pragma once

#include "symbols/elf/elf_file.h"

/* From then on libelf gives the section inflated. Anything unusual is left as it is, for libelf to try. */
void elf_section_inflate(struct elf_file *, struct elf_section *);
