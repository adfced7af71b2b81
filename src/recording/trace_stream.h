/* Where a recording's hardware trace lies, and how it was made. */
#pragma once

#include "base/file.h"
#include "base/tsc.h"
#include "recording/etm_unit.h"

/* Code that an address filter lets through: offsets in a file, or addresses in the kernel. */
struct traced_range {
	uint64_t start, size;
};

enum { MOST_TRACED_RANGES = 4 }; /* as many as a CPU has */

/* Each has a reader of its settings in input/perf/, and a row in trace/packet_decoder.c. */
enum trace_format { TRACE_INTEL_PT, TRACE_ETM, TRACE_FORMATS };

struct intel_pt_settings {
	bool has_events; /* Event Trace */
	uint8_t mtc_shift;
	uint32_t tsc_per_crystal_numerator, tsc_per_crystal_denominator;
	uint32_t nominal_ratio; /* of the TSC to the bus clock */
	uint16_t cpu_family;
	uint8_t cpu_model, cpu_stepping;
};

struct etm_settings {
	bool stamps_count_timer; /* so `conversion` is theirs for certain */
	bool may_be_filtered;	 /* by address; the recording does not give the ranges */
};

struct trace_settings {
	enum trace_format format;
	bool has_time;	       /* timestamps, and a conversion for them */
	bool has_branches;     /* else only timing and events */
	bool has_conditionals; /* else only the targets of indirect branches */
	bool has_cycles;
	bool has_holes; /* only parts of it were kept */
	bool traces_kernel, traces_user;
	bool is_snapshot;
	bool is_paused_by_events; /* those with aux-action */
	struct traced_range ranges[MOST_TRACED_RANGES];
	size_t range_count;
	struct tsc_conversion conversion;

	const char *sync_bytes; /* which begin each place where decoding can start */
	size_t sync_size;
	const char *time_event;	      /* for advice: the event to record for timestamps */
	const char *branchless_terms; /* and the terms of the event that leave out conditional branches */

	union {
		struct intel_pt_settings pt;
		struct etm_settings etm;
	};
};

/* The time at which to look up threads and mappings. A trace without a clock gets the last ones. */
static inline uint64_t trace_look_up_time(const struct trace_settings *settings, uint64_t time)
{
	return settings->has_time ? time : UINT64_MAX;
}

struct trace_piece {
	const struct file *file;
	uint64_t file_offset, size;
	uint64_t position; /* of its first byte in the stream */
};

enum stream_ending {
	STREAM_ENDS,	     /* nothing is known to be missing */
	STREAM_ENDS_IN_LOSS, /* the buffer was full, and trace was dropped */
	STREAM_ENDS_IN_HOLE, /* a snapshot: what came next was never kept */
};

/* Trace without a break, from the buffer of one CPU or one thread. */
struct trace_stream {
	int32_t cpu;		/* -1 if the buffer is a thread's */
	int32_t tid;		/* -1 if unknown */
	uint64_t tsc_reference; /* a value of the trace's clock near it, for packets that lack the top bits */
	bool follows_hole;	/* what ran just before it is unknown */
	enum stream_ending ending;
	uint64_t end_time;   /* when the kernel stored it; 0 if unknown */
	struct etm_unit etm; /* which wrote it, for that format */
	uint64_t size;
	VECTOR(struct trace_piece) pieces;
};

void trace_stream_append(struct trace_stream *, const struct file *, uint64_t file_offset, uint64_t size);

/* The piece that holds a position within the stream. */
const struct trace_piece *trace_stream_piece(const struct trace_stream *, uint64_t position);

/* Safe for threads. The range must lie within the stream. */
bool trace_stream_read(const struct trace_stream *, uint64_t position, void *to, size_t size, struct error *);
