/* Some programs copy their code to anonymous memory at the same addresses, to have it on huge pages: MySQL,
 * Node.js and whatever llvm-bolt -hugify wrote. The kernel records that just as it does a JIT's code. */
#pragma once

#include "recording/recording.h"

/* An anonymous mapping that lies where a program has code. */
struct moved_code {
	struct mapping *mapping;
	struct program *program;
	uint64_t offset;	      /* of the mapping's start, in the program's file */
	bool is_likely;		      /* even without samples that fit */
	struct fit_evidence evidence; /* the samples in it, as offsets in that file */
};

struct moved_codes {
	VECTOR(struct moved_code) candidates;
	struct map by_mapping; /* their indexes, plus one */
};

/* Lists the candidates of a finished recording. */
struct moved_codes moved_codes_find(const struct recording *);

/* False if the mapping is no candidate. */
bool moved_codes_add_sample(struct moved_codes *, const struct mapping *, uint64_t address, bool is_return);

/* Gives the mappings to their programs, except those that turn out to hold generated code, and frees the
 * list. */
void moved_codes_finish(struct moved_codes *);
