/* Some of a recording's user addresses, by which a file can be tested where no build id was recorded (see
 * symbols/fit.h). A reader adds them as it indexes, before it knows all the mappings. All zeros is empty. */
#pragma once

#include "recording/builder.h"

enum sampled_role {
	SAMPLED_INSTRUCTION, /* where the sample was taken */
	SAMPLED_ENTRY,	     /* where the kernel was entered, which during an exec is in the program before */
	SAMPLED_RETURN,	     /* a caller of the address before it */
};

struct sampled_address {
	struct origin origin;
	enum sampled_role role;
	uint64_t address;
};

struct sampled_code {
	VECTOR(struct sampled_address) addresses;
	uint64_t sample_count;
};

enum { MOST_SAMPLED_CALLERS = 8 }; /* of one sample */

/* Call it for each sample. It wants all at first, and half as many each time that their number doubles. */
static inline bool sampled_code_wants_next(struct sampled_code *code)
{
	enum { DENSE_BITS = 10 };
	uint64_t number = ++code->sample_count;
	return number >> (__builtin_ctzll(number) + DENSE_BITS) == 0;
}

static inline void sampled_code_add(struct sampled_code *code, struct sampled_address address)
{
	vector_push(&code->addresses, address);
}

/* Hands the addresses to the programs of the finished recording, and frees them. With them it also decides
 * which anonymous mappings hold a program's code: see moved_code.h. */
void sampled_code_finish(struct sampled_code *, const struct recording *);
