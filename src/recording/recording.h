/* What the readers found. A recording is one run of a profiler, and the recording set holds all the
 * recordings of a conversion. builder.h makes them; after that they do not change, and are safe for threads.
 */
#pragma once

#include "recording/patches.h"
#include "recording/pebs.h"
#include "recording/sample.h"
#include "recording/thread.h"
#include "recording/trace_stream.h"

/* A thread's time on a CPU. */
struct sched_interval {
	uint64_t start, end;
	struct thread *thread;
};

struct cpu {
	VECTOR(struct sched_interval) intervals; /* in order */

	/* By interval, and only with a trace: when its thread confirmed that it runs, or 0. The kernel
	 * records a switch once before it changes threads, which starts the interval, and once more after. */
	VECTOR(uint64_t) confirmed;
};

/* What is known of a recording's scheduling as a whole. Its threads and CPUs have the rest. */
struct schedule {
	struct interval span;	 /* the time that it covers */
	bool has_waits;		 /* some thread has a lifetime */
	bool has_totals;	 /* some waits are only in samples that add them up */
	bool is_partial;	 /* some switches or wake-ups were counted, but not sampled */
	uint64_t estimated_time; /* in waits whose ends are estimated; 0 if under 1% of all */
};

/* Where a recording was made. What is unknown is zero; strings are interned in the recording set. */
struct machine {
	enum architecture architecture;
	struct recorded_system system;
};

struct allocations;

struct recording {
	struct recording_set *set;
	char *name;	 /* of its first file, for messages */
	uint64_t run_id; /* equal in all files that come from one run of the profiler; 0 if unknown */
	struct map threads_by_id; /* the last one of each tid; each CPU has an idle thread 0 of its own */
	VECTOR(struct cpu) cpus;
	struct address_space *kernel; /* which all processes share */
	struct machine machine;
	bool has_switches; /* all of them, so a thread runs whenever it does not wait */
	struct schedule schedule;
	bool is_own_output;    /* perfreel made it from a trace */
	unsigned return_slack; /* how far past a transfer's return address the real one may lie */

	struct interval sideband_times; /* of the first and the last record about threads and mappings */

	struct source source;
	uint64_t first_time, last_time; /* of what the source holds; 0 if that has no times */

	const struct allocations *allocations; /* the source's, if it is a heap profile; that has no times */

	struct trace_settings trace;
	VECTOR(struct trace_stream) streams;
	struct file *unframed_trace; /* a temporary file that streams lie in, or NULL */
	struct patches patches;
	struct pebs_setup pebs;

	bool has_guest_samples;
	const struct recording *host; /* NULL unless it is a guest; see guests.h */
};

struct recording_set {
	struct programs *programs;
	struct warnings *warnings;
	bool shows_stubs; /* for readers of text, which make transfers themselves */
	struct names names;
	VECTOR(struct recording *) recordings;
	VECTOR(struct thread *) threads;
	VECTOR(struct process *) processes;
	VECTOR(struct address_space *) spaces;
	VECTOR(struct sampled_event) sampled_events;
	struct recording_set *guests; /* or NULL; see guests.h */
	struct recording_set *hosts;  /* in that set, the one that it belongs to, which holds its spaces */
	struct map shown_ids, events_by_name;
	uint64_t lost_samples, skipped_records;
	uint64_t written; /* when the last input was, by modified_at() */
};

void recording_set_init(struct recording_set *, struct programs *, struct warnings *);
void recording_set_deinit(struct recording_set *);

/* The index of the event of that name, which is added if it is new. Its count adds to the known one's. */
uint32_t recording_set_add_event(struct recording_set *, struct sampled_event);

/* A hardware trace, or the text that perf made of it. */
static inline bool recording_has_trace(const struct recording *recording)
{
	return recording->streams.count || recording->source.read_transfers;
}

bool recording_set_has_trace(const struct recording_set *);

/* Packets with every branch: neither text, nor a trace without TNT. */
bool recording_set_has_instructions(const struct recording_set *);

/* The first recording that is one, or NULL. */
const struct recording *recording_set_heap_profile(const struct recording_set *);

/* The thread that had `tid` at `time`, or NULL. `cpu` tells the idle threads apart, and may be -1. */
struct thread *recording_thread(const struct recording *, int32_t tid, int32_t cpu, uint64_t time);

/* Who ran on `cpu` at `time`; NULL if nobody ever did. Between two intervals it is the later one, since the
 * trace's clock lags. */
const struct sched_interval *recording_sched_interval(const struct recording *, int32_t cpu, uint64_t time);

/* The mapping that `thread` saw at `address`, the kernel's included, or NULL. */
const struct mapping *thread_mapping(const struct thread *, uint64_t time, uint64_t address);
