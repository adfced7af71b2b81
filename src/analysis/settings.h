/* The user's choices that shape the outputs. */
#pragma once

#include "base/text.h"

enum weight {
	WEIGHT_DEFAULT,
	WEIGHT_TIME,
	WEIGHT_INSTRUCTIONS,
	WEIGHT_CALLS,
	WEIGHT_WALL,
	WEIGHT_OFF_CPU,
	WEIGHT_LATENCY,
	WEIGHT_PERIOD,
	WEIGHT_SAMPLES,
	WEIGHT_OP_LATENCY,
	WEIGHT_BYTES, /* these three are for heap profiles, whose samples have events of these names */
	WEIGHT_ALLOCATIONS,
	WEIGHT_ACCESSES,
	WEIGHTS
};
enum grouping { GROUP_BY_COMM, GROUP_BY_PID, GROUP_BY_TID, GROUP_BY_NONE, GROUPINGS };
enum sort_column {
	SORT_SELF,
	SORT_TOTAL,
	SORT_CALLS,
	SORT_MEDIAN,
	SORT_P99,
	SORT_MAX,
	SORT_FUNCTION,
	SORT_PROGRAM,
	SORT_COLUMNS
};
enum autofdo_addresses { AUTOFDO_UNSTATED, AUTOFDO_OFFSET, AUTOFDO_SEGMENT, AUTOFDO_READINGS };

struct selection;

struct output_settings {
	const struct selection *selection;
	enum weight weight;
	enum grouping grouping;
	enum sort_column sort;
	enum autofdo_addresses autofdo_addresses;
	unsigned max_depth;
	unsigned sample_period; /* in instructions, for samples that are made from a trace */
	unsigned sample_branches, sample_frames;
	uint64_t start_time; /* no event is earlier */
	uint64_t end_time;   /* of the last instruction or sample; known only with NEEDS_END_TIME */
	const char *event;   /* the sampled one that gives the weights, or NULL */
	bool is_event_a_clock;
	bool has_calls;	  /* slices come from a trace, so each is a real call with a real duration */
	bool weighs_time; /* the weights are nanoseconds */
	bool has_inlined; /* some slices may be of inlined functions */
	bool hides_inlined;
	bool is_code_counted; /* by the decoder, since no filter stands between it and the costs */
	bool hides_frames;    /* some functions run without a slice of their own */
	bool is_verbose;
};

/* What the weights count, as a plural noun. */
const char *weight_unit(const struct output_settings *);

/* A weight for people: 4.56 ms, or 1,234. */
struct short_text show_weight(const struct output_settings *, uint64_t weight);

/* The same with what it counts: 1,234 samples of cycles. To be freed. */
char *describe_weight(const struct output_settings *, uint64_t weight);

/* Whether it is a time in any recording, and whether that includes time off a CPU. */
bool weight_is_time(enum weight);
bool weight_has_waits(enum weight);

/* WEIGHT_DEFAULT if there is none. Case is ignored. */
enum weight weight_named(const char *);

/* As the command line spells them. */
extern const char *const weight_names[WEIGHTS];
extern const char *const grouping_names[GROUPINGS];
extern const char *const sort_column_names[SORT_COLUMNS];
extern const char *const autofdo_address_names[AUTOFDO_READINGS];
