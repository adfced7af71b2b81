/* Every function that a conversion has met, under a small number. Safe for threads. The numbers are
 * handed out in whatever order threads ask, so they must never show in an output or order one. */
#pragma once

#include "base/names.h"

#include <pthread.h>
#include <stdbool.h>

struct program;

typedef uint32_t function_id;

/* The names that are not functions. */
enum {
	FUNCTION_NONE,
	FUNCTION_SYSCALL,
	FUNCTION_INTERRUPT,
	FUNCTION_OFF_CPU,
	FUNCTION_GAP,
	FUNCTION_GUEST,
	FUNCTION_TRUNCATED,
	FUNCTION_UNKNOWN,
	FIRST_REAL_FUNCTION,
};

enum function_trait {
	FUNCTION_IS_STUB = 1 << 0,	 /* a PLT entry or a thunk, which only passes control on */
	FUNCTION_HAS_NO_BOUNDS = 1 << 1, /* just an address: nothing says where its function starts */
	FUNCTION_SETS_JUMP = 1 << 2,	 /* setjmp() or its kin, which can return again */
	FUNCTION_IS_INLINED = 1 << 3,
	FUNCTION_LOOKS_UP_FRAME = 1 << 4, /* the unwinder calls it once for each frame that it passes */
};

struct function {
	const char *symbol;	 /* NULL if it has none */
	struct program *program; /* NULL for the names that are not functions */
	uint64_t start;
	unsigned traits;
	unsigned line;
	const char *file; /* where it is defined, or NULL; set before any event names the function */
	bool is_placed;	  /* the two above have been looked for */
	_Atomic(const char *) name; /* see function_name() */
};

enum { FUNCTION_PAGE_BITS = 12, FUNCTION_PAGES = 1 << 16 };

struct functions {
	bool demangles;
	pthread_mutex_t lock;
	struct function **pages; /* which never move, so reading needs no lock */
	_Atomic function_id count;
	struct map by_start, by_symbol, by_place;
	struct names names;
};

void functions_init(struct functions *, bool demangles);
void functions_deinit(struct functions *);

/* The function that starts there. `symbol` may be NULL, and must outlive the table. */
function_id function_starting_at(struct functions *, struct program *, uint64_t start, const char *symbol,
				 unsigned traits);

/* The function of that name, for one whose place is unknown or is many. `symbol` is copied. */
function_id function_named(struct functions *, struct program *, const char *symbol, size_t length);

struct source_place {
	const char *file; /* from functions_keep_text(), or NULL */
	unsigned line;
};

/* All inlined copies of the function of that name that is defined there. `symbol` is copied. */
function_id function_inlined(struct functions *, struct program *, const char *symbol, struct source_place);

/* An interned copy, which lasts as long as the table. */
const char *functions_keep_text(struct functions *, const char *text);

static inline struct function *function_get(const struct functions *functions, function_id id)
{
	return &functions->pages[id >> FUNCTION_PAGE_BITS][id & ((1U << FUNCTION_PAGE_BITS) - 1)];
}

/* What users see: demangled, or "libfoo.so+0x1a40". Equal names are equal pointers. Not yet escaped. */
const char *function_name(struct functions *, function_id);

/* See program_shown_name(). */
const char *function_program_name(const struct functions *, function_id);

/* It stands for code that has no name. */
bool function_is_unresolved(const struct functions *, function_id);

/* What function_name() makes of a symbol when it demangles. To be freed. */
char *symbol_demangle(const char *symbol);

/* The length of `symbol` without a version or the mark of a cold part. */
size_t symbol_stem_length(const char *symbol, size_t length);
