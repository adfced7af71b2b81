/* Reads CSV as spreadsheets leave it: with any separator and any line ending. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct csv_reader {
	const char *at; /* the text that is left */
	char separator;
	size_t line, lines_passed; /* of the row that was read last, from 1; and up to `at` */
	bool has_open_quote;	   /* that row ran to the end of the text */
	struct buffer cells;	   /* of that row, each ending in NUL */
	VECTOR(size_t) starts;
};

/* Start with only `at` and `separator` set. False at the end. */
bool csv_next_row(struct csv_reader *);
void csv_free(struct csv_reader *);

/* Without blanks around it; "" past the end of the row. */
const char *csv_cell(const struct csv_reader *, size_t column);

struct csv_number {
	uint64_t value;
	bool is_rounded;     /* as in 1.23E+11 */
	char thousands_mark; /* its first byte, or 0 if there is none */
	bool is_ambiguous;   /* that mark could be a decimal point too, as in 5.000 */
};

/* A whole number, perhaps with its thousands apart, with zeros for decimals, or rounded. */
bool csv_read_number(const char *cell, struct csv_number *);
