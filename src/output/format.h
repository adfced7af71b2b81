/* The output formats. A new one is a file that defines a struct format, and a row in format.c. */
#pragma once

#include "output/call_tree.h"
#include "output/coverage.h"
#include "output/destination.h"
#include "recording/recording.h"

struct slice_counts {
	uint64_t written, inferred, too_deep;
};

/* What writers draw on. While a timeline streams, only the first three are there. */
struct results {
	const struct catalog *catalog;
	struct functions *functions;
	const struct output_settings *settings;

	struct tally tally;
	struct coverage coverage;
	struct slice_counts slices;
	uint64_t thread_count;
	struct call_tree tree; /* empty unless a format needs it */
};

/* One batch's turn with a timeline writer. */
struct encoding {
	const struct batch *batch;
	size_t number; /* of the batch: every one comes, but several at once */
	size_t bench;  /* see conveyor.h */
	struct buffer *out;
};

/* It leaves out the slices that are deeper than the settings allow. */
struct timeline_writer {
	void *(*open)(const struct results *, size_t bench_count, struct buffer *out);
	void (*encode)(void *writer, struct encoding);
	void (*close)(void *writer, struct buffer *out);
};

enum format_need { NEEDS_CALL_TREE = 1 << 0 };

struct format {
	const char *name;
	const char *suffixes[3]; /* of the file names that imply it */
	const char *how_to_open; /* or NULL */
	unsigned needs;

	/* One of these two. */
	const struct timeline_writer *timeline;
	bool (*write)(const struct results *, struct destination *, struct error *);
};

extern const struct format perfetto_format, chrome_format, folded_format, summary_format;

/* Ends in NULL. */
extern const struct format *const formats[];

/* NULL if there is none. */
const struct format *format_named(const char *name, size_t length);
const struct format *format_implied_by(const char *path);
