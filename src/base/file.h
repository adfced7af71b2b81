/* Reading and writing descriptors without short counts. Inputs are read, never mapped: a mapping
 * fills the resident set, and turns a file that shrinks into SIGBUS. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

/* A seekable input. */
struct file {
	int descriptor;
	uint64_t size;
	char *name; /* for messages */
};

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* In nanoseconds since the epoch. A pipe is as new as can be. */
static inline uint64_t modified_at(const struct stat *status)
{
	return S_ISREG(status->st_mode)
		       ? (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec
		       : UINT64_MAX;
}

/* Safe for threads. Anything less than `size` bytes is an error. */
bool file_read(const struct file *, uint64_t offset, void *to, size_t size, struct error *);
void file_close(struct file *);

/* Adds to a temporary file, which is made if its descriptor is still -1. False and errno on failure. */
bool file_append(struct file *, const void *bytes, size_t size);

/* -1 and errno on failure. Anything but a regular file counts as absent, so it never blocks on a FIFO or
 * opens a device. */
int open_regular(const char *path);

/* The same with `root` as the root of the file system, which neither ".." nor a link can leave. */
int open_below(const char *root, const char *path);
bool lies_below(const char *root, const char *path);

struct folder_names {
	char **at;
	size_t count, capacity;
};

/* The names in `folder` that match `glob`, sorted. `root` goes before the folder, and may be "". */
struct folder_names folder_names_list(const char *root, const char *folder, const char *glob);
void folder_names_free(struct folder_names *);

#define AUTO_FOLDER_NAMES __attribute__((cleanup(folder_names_free)))

/* A file in memory that holds a copy of the bytes, or -1. */
int open_bytes(const void *bytes, size_t size);

/* As dup(). */
int copy_descriptor(int descriptor);

/* For a descriptor that stays open: raises the limit on their number once half of it is used. */
void make_room_for_descriptors(int newest);

/* Reads the file from its start, whatever size it claims, and closes it. False if `descriptor` is -1. */
bool read_whole(int descriptor, struct buffer *);

/* A file without a name in `folder`, or in $TMPDIR if that is NULL. -1 and errno on failure. */
int open_unnamed(const char *folder);

/* False and errno on failure. */
bool write_fully(int descriptor, const void *bytes, size_t size);
bool copy_fully(int from, int to);

static inline void close_indirect(const int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
}

#define AUTO_CLOSE __attribute__((cleanup(close_indirect)))
