/* The events of a perf.data file. Their attributes say how every other record is laid out. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "input/perf/format.h"
#include "recording/builder.h"

/* Where a field lies in the raw data of a tracepoint. */
struct perf_field {
	const char *name;
	uint32_t offset, size;
	bool is_signed, is_text, is_array;
	bool is_elsewhere; /* it holds a length and an offset, which counts from its own end if relative */
	bool is_relative;
};

/* The fields of perf_event_attr that matter here; those that a file is too old for are zero. */
struct perf_event {
	uint32_t type;
	uint64_t config, period, sample_type, read_format, flags;
	uint64_t branch_sample_type, user_registers, interrupt_registers;
	uint16_t chain_limit;
	uint8_t aux_action;
	char *name; /* or NULL */
	VECTOR(struct perf_field) fields;

	enum sched_event sched_event;
	uint64_t sample_count;
	uint32_t index_in_set; /* once it has samples */
};

struct perf_events {
	VECTOR(struct perf_event) list;
	struct map cpus_by_id;	 /* plus one, where the file tells */
	struct map index_by_id;	 /* the index plus one */
	size_t classified_count; /* how many perf_sched_classify() has seen */
	bool sample_switches;
	bool tell_switches; /* context switches have SWITCH records */
	uint64_t id_hash;   /* of all ids; the kernel gives none twice, so this tells runs apart */
};

static inline bool perf_event_has(const struct perf_event *event, enum perf_attr_flag flag)
{
	return event->flags >> flag & 1;
}

static inline bool perf_event_is_clock(const struct perf_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* `attribute` may be of any size. */
void perf_events_add(struct perf_events *, struct cursor attribute, struct cursor ids);
void perf_events_free(struct perf_events *);

/* NULL if the id is unknown. */
struct perf_event *perf_events_by_id(const struct perf_events *, uint64_t id);

/* The event of a sample record, or NULL. */
struct perf_event *perf_events_of_sample(const struct perf_events *, struct cursor body);

/* Cuts the trailer off the body of a kernel's record other than a sample, and returns what it says.
 * What it lacks is 0 for the time, and -1 for the rest. */
struct origin perf_events_take_origin(const struct perf_events *, struct cursor *body);

/* The id in the trailer of such a record, or 0. */
uint64_t perf_events_id_in_trailer(const struct perf_events *, struct cursor body);
