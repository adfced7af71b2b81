/* The output formats. A new one is a file that defines a struct format, and a row in format.c. */
#pragma once

#include "output/destination.h"
#include "output/results.h"

/* The job of encoding one batch. */
struct encoding {
	const struct batch *batch;
	size_t number; /* of the batch; several are encoded at once, in any order */
	size_t worker; /* see ordered_queue.h */
	struct buffer *out;
};

/* Writes events as they come. It is up to the writer to leave out slices below --max-depth. */
struct timeline_writer {
	void *(*open)(const struct results *, size_t worker_count, struct buffer *out);
	void (*encode)(void *writer, struct encoding);
	void (*close)(void *writer, struct buffer *out);
	void (*finish)(void *writer,
		       struct destination *); /* optional: what follows the events, before close() */
};

/* Writes the samples of a trace as they come, which is only roughly in order of time. */
struct sample_writer {
	void *(*open)(const struct results *, struct destination *);
	void (*write)(void *writer, const struct sample *);
	void (*finish)(void *writer); /* only if there was a sample, and nothing failed */
	void (*free)(void *writer);
};

/* A compiler profile, and where it is to go. */
struct profile_output {
	const struct profile *profile;
	const struct output_settings *settings;
	const char *path;
};

struct format {
	const char *name;
	const char *suffixes[3]; /* of the file names that imply it */
	const char *how_to_open; /* or NULL */
	const char *purpose;	 /* for the help */
	unsigned needs;
	bool is_binary;
	bool shows_comparison; /* if there is a baseline, and then it has none of its `needs` */
	bool holds_samples;    /* its timeline writer gets each sample's stack */
	bool is_by_thread; /* its timeline writer gets all the events of one thread before those of the next
			    */
	uint64_t most_slices; /* that its viewers open, roughly; 0 for any number */

	/* Optional. The first refuses recordings from which the format cannot be made. The second refuses a
	 * finished profile that the format's reader would get wrong, and warns of what that reader needs. */
	bool (*check)(const struct recording_set *, struct error *);
	bool (*check_profile)(struct profile_output, struct warnings *, struct error *);

	/* One of these. */
	const struct timeline_writer *timeline;
	const struct sample_writer *samples;
	bool (*write)(const struct results *, struct destination *, struct error *);
	bool (*write_profile)(struct profile_output, struct destination *, struct error *);
};

extern const struct format perfetto_format, chrome_format, folded_format, flamegraph_format, pprof_format,
	functions_format, csv_format, outliers_format, calls_format, callgraph_format, listing_format,
	perfscript_format, profgen_format, bolt_format, autofdo_format, memprof_format, summary_format,
	lines_format, annotate_format, callgrind_format, lcov_format, perfdata_format, diff_format,
	markdown_format;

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
