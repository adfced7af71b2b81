/* Makes a recording from what a reader tells it, in any order: builder_finish() sorts the changes by time
 * and applies them. Changes of equal time, as when there is no clock, keep their order. */
#pragma once

#include "recording/recording.h"
#include "recording/sched_log.h"

/* The time of what a file says about the state at its end; builder_end_file() replaces it. */
#define TIME_AT_END UINT64_MAX

/* See sideband_log.h. All zeros is an empty one. */
struct sideband_log {
	VECTOR(struct log_block) blocks;
	VECTOR(uint32_t) places; /* of the changes, in the order they were added */
};

struct live_state;

struct builder {
	struct recording *recording;
	struct sideband_log changes;
	struct map mapped_files; /* by path, and by a hash of what else tells files apart */
	struct map build_ids_by_path, seen_threads;
	struct sched_log sched_log;
	bool lacks_exits; /* set by a reader whose input may leave them out; the first one clears it */
	struct arena arena;
	uint64_t last_time; /* of the changes so far */

	/* If this is set, builder_finish() leaves in it the state at builder_take_state(). */
	struct live_state *state;
	size_t state_changes;
	bool has_taken_state;

	/* Of the file that is being read. */
	size_t first_change_of_file;
	bool has_final_state;
	VECTOR(uint64_t) ring_starts; /* the time of the oldest record in each ring */
};

/* Adds an empty recording to the recording set. */
void builder_init(struct builder *, struct recording_set *, const char *name);

/* Completes the recording, and frees the builder. */
void builder_finish(struct builder *);

/* Make sure that the thread exists. The first is for one that runs, and is cheap enough for every sample. */
void builder_thread_seen(struct builder *, struct origin);
void builder_thread_listed(struct builder *, struct origin);

/* The first says what the thread is called at that time, the second that its name changes then. */
void builder_name(struct builder *, struct origin, const char *name, bool by_exec);
void builder_rename(struct builder *, struct origin, const char *name);

void builder_fork(struct builder *, struct origin child, int32_t parent_pid, int32_t parent_tid);
void builder_exit(struct builder *, struct origin);
void builder_map(struct builder *, struct origin, const struct mapped_file *);
void builder_build_id(struct builder *, const char *path, struct build_id);
void builder_schedule(struct builder *, struct sched_record);
void builder_trace_start(struct builder *, struct origin);

/* A record from an --overwrite ring. perf writes one ring after another, each from new to old. */
void builder_ring_record(struct builder *, uint64_t time);

/* Follows the records of each file that may have used TIME_AT_END, with the times that it covers. */
void builder_end_file(struct builder *, uint64_t start, uint64_t end);

void builder_take_state(struct builder *);
