/* Which program a user means who named none, for the outputs that are about one program. */
#pragma once

#include "base/error.h"
#include "symbols/program.h"

struct program_weight {
	struct program *program;
	uint64_t weight;
};

struct program_weights {
	struct program_weight *at;
	size_t count, capacity;
};

/* Programs of one build id share an entry. */
void program_weights_add(struct program_weights *, struct program *, uint64_t weight);

/* The loader, the C and C++ runtimes and the kernel, which are seldom what the user means. */
bool program_is_of_system(const struct program *);

/* The only candidate, or an executable that outweighs each library and, by far, all other executables. If
 * there is none, the error is `request` followed by the candidates. It sorts them. */
struct program *main_program_choose(struct program_weights *, const char *request, struct error *);
