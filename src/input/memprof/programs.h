/* A MemProf profile knows its programs only by build id. This finds their paths: among the files that the
 * user gave, beside these and beside the profile, and where the system keeps its libraries. */
#pragma once

#include "recording/recording.h"

struct memprof_programs {
	struct recording_set *set;
	const char *profile_name;
	VECTOR(char *) folders;
	size_t folders_searched;
	struct map paths_by_id;
};

void memprof_programs_init(struct memprof_programs *, struct recording_set *, const char *profile_name);
void memprof_programs_deinit(struct memprof_programs *);

/* A program that was not found is named after its build id. */
struct program *memprof_library(struct memprof_programs *, const struct build_id *);

/* Where the user gave another executable in its place, that one is reported as a mismatch. */
struct program *memprof_main_program(struct memprof_programs *, const struct build_id *);
