/* An output that appears whole or not at all. It has no name until it is committed, so nothing is
 * left behind however the program ends. Devices, pipes and "-" are written in place. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct output_file {
	const char *name; /* as the user gave it */
	char *target;	  /* what it becomes on commit; NULL if written in place */
	int descriptor;
	int failure; /* the errno of the first write that failed */
	uint64_t size;
};

bool output_file_open(struct output_file *, const char *name, struct error *);

/* A failure is remembered, and reported by output_file_check(). */
void output_file_write(struct output_file *, const void *bytes, size_t size);
bool output_file_check(const struct output_file *, struct error *);
bool output_file_commit(struct output_file *, struct error *);

/* Discards the output unless it was committed. */
void output_file_close(struct output_file *);
