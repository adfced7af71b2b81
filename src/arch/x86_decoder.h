/* Decodes x86 instructions with libipt, which knows the lengths of all, where capstone lacks some of
 * AVX-512. A build without libipt has no x86 decoder. */
#pragma once

#include "arch/arch.h"

#ifdef HAVE_LIBIPT
bool x86_decode_64(struct instruction_decoder *, struct cursor *code, struct instruction *);
bool x86_decode_32(struct instruction_decoder *, struct cursor *code, struct instruction *);
bool x86_decode_16(struct instruction_decoder *, struct cursor *code, struct instruction *);
#else
#define x86_decode_64 NULL
#define x86_decode_32 NULL
#define x86_decode_16 NULL
#endif
