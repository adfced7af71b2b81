/* How a pprof file holds a struct runs. People keep these files as baselines, so every later release must
 * read them: fields may be added, but a change of meaning needs a new format number.
 *
 * The runs are in a field that profile.proto does not use, and that its readers skip. A tool that filters or
 * merges the profile drops it, so a file that no longer stands for its runs cannot pass for a baseline. It
 * comes last, so a file that was cut short lacks it too.
 *
 *     message Profile  { ...; Envelope perfreel = 7000; }
 *     message Envelope { uint64 format = 1; Runs runs = 2; uint64 crc32_of_runs = 3; }
 *     message Runs     { string weight = 1; string event = 2; bool is_event_a_clock = 3; bool has_calls = 4;
 *                        string loss = 5; double loss_percent = 6;
 *                        repeated Function function = 7; repeated Run run = 8; string selection = 9; }
 *     message Function { string name = 1; string program = 2; string ifunc = 3; }
 *     message Run      { repeated uint64 nodes = 1 [packed = true]; }
 *
 * A run has five numbers for each node, depth first: the index of its function, its depth from 0, its self
 * weight, its calls and its samples. */
#pragma once

#include "analysis/compare/runs.h"
#include "base/cursor.h"
#include "base/error.h"

enum { STORED_RUNS_FORMAT = 1, PROFILE_ENVELOPE = 7000 };
enum { ENVELOPE_FORMAT = 1, ENVELOPE_RUNS, ENVELOPE_CHECKSUM };
enum {
	RUNS_WEIGHT = 1,
	RUNS_EVENT,
	RUNS_IS_EVENT_A_CLOCK,
	RUNS_HAS_CALLS,
	RUNS_LOSS,
	RUNS_LOSS_PERCENT,
	RUNS_FUNCTION,
	RUNS_RUN,
	RUNS_SELECTION
};
enum { RUN_FUNCTION_NAME = 1, RUN_FUNCTION_PROGRAM, RUN_FUNCTION_IFUNC };
enum { RUN_NODES = 1 };

uint32_t stored_runs_checksum(const void *bytes, size_t size);

/* Whether a file that starts so looks like profile.proto, whoever wrote it. */
bool stored_runs_is_pprof(struct cursor start);

/* Reads a whole pprof file into `runs`, which must be empty. */
bool stored_runs_parse(struct runs *, struct cursor profile, const char *path, struct error *);
