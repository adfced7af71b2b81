/* Context samples: a call stack with the last branches that led to it, from which llvm-profgen works out each
 * count's calling context. Equal ones are counted together; past a few megabytes they go to a temporary file.
 */
#pragma once

#include "base/error.h"
#include "pgo/profile.h"

/* It is for one program, and every address in another is OUTSIDE. All zeros is an empty one. */
struct context_sample {
	VECTOR(uint64_t) stack;	   /* the place reached, then return addresses, innermost first */
	VECTOR(uint64_t) branches; /* from and to, newest first */
};

void context_sample_add_frame(struct context_sample *, uint64_t address);
void context_sample_add_branch(struct context_sample *, uint64_t from, uint64_t to);
void context_sample_free(struct context_sample *);

/* All zeros is none. */
struct context_samples {
	VECTOR(uint64_t) words;
	struct map places; /* in `words`, by hash */
	VECTOR(size_t) spilled_sizes;
	int spill_descriptor;
	int failure; /* an errno */
};

/* Empties `context_sample`. */
void context_samples_add(struct context_samples *, struct profile *, struct context_sample *, uint64_t count);
void context_samples_free(struct context_samples *);

struct context_sample_sink {
	void (*take)(void *context, const struct context_sample *, uint64_t count);
	void *context;
};

/* In the order in which they first came. */
bool context_samples_read(const struct profile *, struct context_sample_sink, struct error *);
