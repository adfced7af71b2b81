/* The gates, and what they make of a finished conversion. */
#pragma once

#include "analysis/compare/baseline.h"
#include "analysis/data_loss.h"

struct comparison;

struct gates {
	bool is_strict;
	double max_unresolved, max_regression; /* percentages; negative if not given */
	enum gate_scope scope;
	VECTOR(const char *) baselines;
};

struct evidence {
	const struct gates *gates;
	const struct baseline *baseline; /* or NULL */
	const struct runs *runs;
	const struct output_settings *settings;
	const struct data_loss *loss;
	double unresolved_percent;
	struct warnings *warnings;
};

/* All zeros has passed. */
struct verdict {
	struct comparison *comparison; /* NULL without a baseline; likewise the next */
	const char *baseline_name;
	bool is_comparison_void; /* this run lacks too much for its weight to mean anything */
	VECTOR(char *) failures; /* of the gates on quality, in words */
};

struct verdict verdict_reach(const struct evidence *);
bool verdict_passes(const struct verdict *);
void verdict_free(struct verdict *);
