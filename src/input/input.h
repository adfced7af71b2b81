/* The user's inputs: found, opened, unpacked, and read by the reader that their content calls for. */
#pragma once

#include "recording/recording.h"

#include <sys/stat.h>

struct reader;

struct input {
	char *path;	    /* as given or found; "-" for standard input */
	struct stat status; /* of the file before it was unpacked */
	struct file *file;  /* seekable and unpacked */
	const struct reader *reader;
	bool is_named; /* by the user, and not found in a folder or a set */
	bool is_own_output;

	/* If it is the file `data` in a folder that perf record made: data.0, data.1... and kcore_dir. */
	VECTOR(struct input) companions;
	char *kcore_folder;
};

/* All zeros is an empty list. */
struct inputs {
	VECTOR(struct input) list;
};

/* A path may be a file, a folder or "-". On success the list is not empty. inputs_close() follows, whatever
 * the result, and only once no recording set needs the files. */
bool inputs_open(struct inputs *, const char *const *paths, size_t count, struct warnings *, struct error *);
void inputs_close(struct inputs *);

/* Whether writing to `path` would destroy an input. */
bool inputs_include(const struct inputs *, const char *path);

/* Whether the file at `path`, an input or not, is a recording or a part of one. */
bool is_recording(const char *path);

/* Whether it is one that the output perfdata made. */
bool is_own_perf_data(const char *path);

/* For loading one input after another. All zeros to begin with. */
struct split {
	const struct input *only;
	struct perf_split *perf;
};

void split_free(struct split *);

/* Adds all inputs to the recording set. If `split` is given, it adds just that one, with the thread names and
 * mappings from the earlier files of its set; the recording set of the last call must be gone by then. */
bool inputs_load(struct recording_set *, const struct inputs *, struct split *, struct error *);
