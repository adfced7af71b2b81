/* A comparison in sentences, which the terminal, the diff, the Markdown and the summary share. */
#pragma once

#include "analysis/compare/comparison.h"

struct wording {
	const struct comparison *comparison;
	const struct output_settings *settings;
	struct buffer *out;
	void (*add_name)(struct buffer *, const char *); /* for all text that comes from a recording */
};

/* A mean weight or count, rounded. */
uint64_t rounded(double amount);

/* "+12.50%", or "new". */
struct short_text show_change(double before, double after);

/* "Nothing grew by more than 2% since base.pprof", or what did. Without a gate, "Compared with base.pprof".
 */
void wording_add_verdict(const struct wording *, const char *baseline_name);

/* "1,200 instructions, was 1,000 (+20.00%)", and of how many runs that is the mean. */
void wording_add_whole(const struct wording *);

/* "validate calls lookup 2,000 times, was 200", or "inlined into main". Nothing if samples cannot tell. */
void wording_add_reason(const struct wording *, const struct change *);

/* The innermost frames of "main > validate > lookup". */
void wording_add_path(const struct wording *, const struct change *, size_t most_frames);

/* A sentence on a change: how large it is, why, and where. */
void wording_add_finding(const struct wording *, const struct change *);

/* A sentence on what was allowed for: noise, the machine, IFUNCs. Nothing if there is nothing to say. */
void wording_add_allowances(const struct wording *);

/* A sentence on what the data cannot settle. There must be a doubt. */
void wording_add_doubt(const struct wording *);

struct changes {
	const struct change **at;
	size_t count, capacity;
};

/* The changes that best explain a failed gate or, without one, the growth; one for each cause. */
struct changes wording_choose_findings(const struct comparison *, size_t most);
