/* The profiles of a conversion, and which recorded programs each stands for. Not safe for threads. */
#pragma once

#include "pgo/context_samples.h"

/* A file that the user wants a profile for. */
struct target {
	struct elf_file file;
	struct profile *profile;
};

/* All zeros is an empty set, which makes a profile for every program until it is given a target. */
struct profiles {
	VECTOR(struct target) targets;
	VECTOR(struct profile *) all;
	struct map by_program;
	struct context_samples context_samples;
	bool wants_context_samples;
};

bool profiles_add_target(struct profiles *, const char *path, struct error *);
void profiles_free(struct profiles *);

/* NULL if none is wanted. `program` may be NULL. */
struct profile *profiles_find(struct profiles *, struct program *);

/* Whether the recording calls the program what the target is called, whatever their build ids. */
bool target_has_name_of(const struct target *, const struct program *);
