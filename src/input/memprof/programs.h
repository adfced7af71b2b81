/* A MemProf profile knows its programs only by build id. This gives them paths. */
#pragma once

#include "recording/recording.h"

/* A program that was not found is named after its build id. */
struct program *memprof_library(struct recording_set *, const char *profile_path, const struct build_id *);

/* Where the user gave another executable in its place, that one is reported as a mismatch. */
struct program *memprof_main_program(struct recording_set *, const char *profile_path,
				     const struct build_id *);
