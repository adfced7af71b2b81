/* What --split keeps from one file of a set to the next, so that it need not read all earlier files again.
 * Each is read with the one before it, since files overlap a little in time, and with the state before that.
 */
#pragma once

#include "input/perf/records.h"
#include "recording/live_state.h"

/* All zeros to begin with. */
struct perf_split {
	bool is_sorted;
	struct map earlier;	  /* for each input, the one before it in its set */
	const struct input *last; /* the one that was read last, if the next can go on from there */
	struct live_state before_last;
	struct perf_inflater inflater;
	struct file *unpacked_before, *unpacked_last; /* NULL for a file that needs no unpacking */
};

/* Forgets the set that was being read. */
void perf_split_restart(struct perf_split *);

/* Moves on to the file with that header. One zstd stream runs through a set, and cannot be taken up in the
 * middle, so a file that `is_compressed` gets an unpacked copy. */
bool perf_split_advance(struct perf_split *, struct perf_header *, bool is_compressed, struct warnings *,
			struct error *);

void perf_split_free(struct perf_split *);
