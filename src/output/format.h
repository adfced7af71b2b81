/* The output formats. A new one is a file that defines a struct format, and a row in format.c. */
#pragma once

#include "output/destination.h"
#include "output/results.h"

/* One batch's turn with a timeline writer. */
struct encoding {
	const struct batch *batch;
	size_t number; /* of the batch: every one comes, but several at once */
	size_t worker; /* see ordered_queue.h */
	struct buffer *out;
};

/* It leaves out the slices that are deeper than the settings allow. */
struct timeline_writer {
	void *(*open)(const struct results *, size_t worker_count, struct buffer *out);
	void (*encode)(void *writer, struct encoding);
	void (*close)(void *writer, struct buffer *out);
};

struct format {
	const char *name;
	const char *suffixes[3]; /* of the file names that imply it */
	const char *how_to_open; /* or NULL */
	const char *purpose;	 /* for the help */
	unsigned needs;
	bool is_binary;
	uint64_t most_slices; /* that its viewers open, roughly; 0 for any number */

	/* One of these three. */
	const struct timeline_writer *timeline;
	bool (*write)(const struct results *, struct destination *, struct error *);
	bool (*write_profile)(const struct profile *, struct destination *, struct error *);
};

extern const struct format perfetto_format, chrome_format, folded_format, flamegraph_format, pprof_format,
	functions_format, csv_format, callgraph_format, listing_format, perfscript_format, profgen_format,
	bolt_format, autofdo_format, memprof_format, summary_format;

/* A listing streams as timelines do, but has no slices and is never thinned. */
static inline bool format_has_slices(const struct format *format)
{
	return format->timeline && !(format->needs & NEEDS_CODE);
}

/* Ends in NULL. */
extern const struct format *const formats[];

/* NULL if there is none. */
const struct format *format_named(const char *name, size_t length);
const struct format *format_implied_by(const char *path);
