/* Lists folders, and knows the names that profilers give their files. A name never decides how a file is
 * read: it only tells which files belong together, and which were meant to be recordings. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <sys/stat.h>

struct folder_listing {
	VECTOR(char *) paths;
	int failure; /* the errno, if the folder could not be read */
};

/* The paths in `folder` whose names start with `prefix`, sorted. Hidden files and *.old are left out. */
struct folder_listing folder_list(const char *folder, const char *prefix);
void folder_listing_free(struct folder_listing *);

#define AUTO_LISTING __attribute__((cleanup(folder_listing_free)))

/* With its slash, and empty for the current folder. To be freed. */
char *folder_of(const char *path);

/* `type` is S_IFDIR, S_IFREG or the like. Links are followed. */
bool path_has_type(const char *path, mode_t type);

/* With --threads or --kcore, perf.data is a folder. Its file `data` has the header. */
bool name_is_header_file(const char *path);

/* N for the file data.N that one of perf's threads wrote in such a folder, or -1. */
long name_thread_number(const char *path);

/* The number that --switch-output puts after a file's name, as YYYYMMDDhhmmsscc, or 0. */
uint64_t name_timestamp(const char *path);

/* Whether it is named as perf, pmcstat or MemProf would name a recording. */
bool name_suggests_recording(const char *path);
