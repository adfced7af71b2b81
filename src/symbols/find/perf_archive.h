/* The tarball of `perf archive`: a part of perf's cache, with members such as usr/bin/ls/BUILD-ID/elf. It can
 * only be read from its start, so all members are unpacked into files without names when the first is needed.
 */
#pragma once

#include "base/vector.h"
#include "symbols/build_id.h"

#include <pthread.h>

struct archive_member {
	char *path; /* the tarball's, and the member's in parentheses */
	struct build_id build_id;
	const char *kind; /* "elf", "debug", "vdso" or "kallsyms" */
	int descriptor;
};

struct perf_archive {
	const char *path;
	pthread_mutex_t lock;
	bool is_read;
	VECTOR(struct archive_member) members;
	char *problem; /* why not all of it could be read, or NULL */
};

struct perf_archive *perf_archive_new(const char *path);
void perf_archive_free(struct perf_archive *);

/* Fills in the members, once. Safe for threads. */
void perf_archive_read(struct perf_archive *);
