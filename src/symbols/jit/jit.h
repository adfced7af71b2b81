/* The names and the code of what a JIT generated, from its jitdump or its /tmp/perf-PID.map. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/range_index.h"
#include "base/tsc.h"

struct symbol_table;

/* A function that a JIT wrote. A later one may take its place. */
struct code_load {
	uint64_t start, end, time;
	const char *name;
	const uint8_t *bytes; /* NULL if they are not known */
	uint64_t reach;	      /* the highest end among this one and those that start before it */
	size_t order;
	const char *inlined; /* of a Java agent's "A->B->C", whose name is A: "B->C"; or NULL */
};

struct code_loads {
	struct code_load *at; /* by start, once loaded */
	size_t count, capacity;
	VECTOR(const struct code_load *) overlapping; /* by time */
	struct range_index index;		      /* of those */
};

/* These append to `loads`, which then point into the bytes, or into `text`, whose line ends become NULs. */
void jitdump_parse(struct cursor, const struct tsc_conversion *, struct code_loads *);
void perf_map_parse(char *text, struct code_loads *);

/* Once all are there. */
void code_loads_index(struct code_loads *);

/* The table serves questions without a time, and gets the last code at each address. */
void code_loads_add_symbols(const struct code_loads *, struct symbol_table *);
void code_loads_free(struct code_loads *);

/* What was at `address` at `time`, or else came first after it; NULL if nothing ever was. */
const struct code_load *code_load_at(const struct code_loads *, uint64_t address, uint64_t time);

/* The code of that name at `address`; NULL unless there has been exactly one. */
const struct code_load *code_load_named(const struct code_loads *, uint64_t address, const char *name);
