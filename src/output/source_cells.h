/* What the tables of source lines have in common. */
#pragma once

#include "analysis/line_costs.h"
#include "base/text.h"

/* A percentage with one decimal. */
struct short_text show_percent(uint64_t part, uint64_t whole);

/* Appends a line of source with its tabs expanded, and cut to `width` characters unless that is 0. */
void add_source_text(struct buffer *, const char *text, size_t width);

/* Ends a line of the table, without the blanks at its end. */
void end_row(struct buffer *);
