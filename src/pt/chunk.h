/* A chunk: a part of one stream from a PSB to a later one, which can be decoded on its own. */
#pragma once

#include "pt/errata.h"
#include "pt/fault.h"
#include "pt/leg.h"
#include "recording/recording.h"
#include "recording/transfer.h"

struct chunk_place {
	const struct recording *recording;
	const struct trace_stream *stream;
	uint64_t start, end; /* in the stream */
	uint64_t time;	     /* at its start; 0 if the trace has no time */
	bool is_first;	     /* of its stream */
	uint64_t horizon;    /* no later chunk of any stream starts before this time */
};

/* A run of transfers, during which one thread stayed on its CPU. */
struct stretch {
	const struct thread *thread;
	const struct turn *turn; /* or NULL */
	uint64_t time;		 /* orders it among other CPUs' stretches */
	size_t first, count;
	size_t first_leg, leg_count;
};

struct chunk {
	struct chunk_place place;
	VECTOR(struct transfer) transfers;
	VECTOR(struct stretch) stretches;
	VECTOR(struct leg) legs;
	const struct leg_sink *leg_sink; /* NULL if none are wanted */
	struct errata errata;
	const uint8_t *const *reading; /* how far the packets are read, while they are */
	struct fault fault;
	struct error error;
};
