/* Trails: a call stack with the last branches that led to it, from which llvm-profgen works out each count's
 * calling context. Equal ones are counted together; past a few megabytes they go to a temporary file. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* It is seen from one program: every address in another is OUTSIDE. All zeros is an empty one. */
struct trail {
	VECTOR(uint64_t) stack;	   /* the place reached, then return addresses, innermost first */
	VECTOR(uint64_t) branches; /* from and to, newest first */
};

void trail_add_frame(struct trail *, uint64_t address);
void trail_add_branch(struct trail *, uint64_t from, uint64_t to);
void trail_free(struct trail *);

/* All zeros is none. */
struct trails {
	VECTOR(uint64_t) words;
	struct map places; /* in `words`, by hash */
	VECTOR(size_t) spilled_sizes;
	int spill_descriptor;
	int failure; /* an errno */
};

/* Empties `trail`. */
void trails_add(struct trails *, struct profile *, struct trail *, uint64_t count);
void trails_free(struct trails *);

struct trail_sink {
	void (*take)(void *context, const struct trail *, uint64_t count);
	void *context;
};

/* In the order in which they first came. */
bool trails_read(const struct profile *, struct trail_sink, struct error *);
