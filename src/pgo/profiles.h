/* The profiles of a conversion, one for each build. Several recorded programs can be the same build. Not safe
 * for threads. */
#pragma once

#include "pgo/context_samples.h"

/* A file that the user wants a profile for. */
struct target {
	struct elf_file file;
	struct profile *profile;
};

struct profile_choice {
	bool is_made;
	struct profile *profile;
};

/* All zeros is an empty set. Without targets, every program gets a profile. */
struct profiles {
	VECTOR(struct target) targets;
	VECTOR(struct profile *) all;
	VECTOR(struct profile_choice) by_program;
	struct context_samples context_samples;
	bool wants_context_samples;
};

bool profiles_add_target(struct profiles *, const char *path, struct error *);
void profiles_free(struct profiles *);

struct profile *profiles_assign(struct profiles *, struct program *);

/* The profile that a program counts towards, or NULL if none is wanted. `program` may be NULL. */
static inline struct profile *profiles_find(struct profiles *profiles, struct program *program)
{
	if (likely(program && program->index < profiles->by_program.count &&
		   profiles->by_program.at[program->index].is_made))
		return profiles->by_program.at[program->index].profile;
	return profiles_assign(profiles, program);
}

/* Whether the two have the same file name, whatever their build ids. */
bool target_has_name_of(const struct target *, const struct program *);
