#include "symbols/function.h"

#include "base/text.h"
#include "symbols/aliases.h"
#include "symbols/demangle.h"
#include "symbols/program.h"

#include <inttypes.h>

/* The padding before a function of Linux, where calls may enter to be counted or checked. */
static bool is_kernel_padding(const struct program *program, const char *symbol)
{
	return starts_with(symbol, "__pfx_") ||
	       (starts_with(symbol, "__cfi_") && program && program->kind != PROGRAM_FILE);
}

static unsigned traits_by_name(const struct program *program, const char *symbol)
{
	static const char *const thunks[] = {"__x86_indirect_", "__SCT__", "__llvm_retpoline_",
					     "__llvm_external_retpoline_"};
	unsigned traits =
		ends_with(symbol, "@plt") || ends_with(symbol, "_return_thunk") ? FUNCTION_IS_STUB : 0;
	for (size_t i = 0; i < COUNT_OF(thunks); i++)
		if (starts_with(symbol, thunks[i]))
			traits |= FUNCTION_IS_STUB;
	if (is_kernel_padding(program, symbol))
		return FUNCTION_IS_STUB;
	if (strstr(symbol, "setjmp") || strstr(symbol, "getcontext"))
		traits |= FUNCTION_SETS_JUMP;
	if (starts_with(symbol, "_Unwind_Find_FDE") && !(traits & FUNCTION_IS_STUB))
		traits |= FUNCTION_LOOKS_UP_FRAME;
	return traits;
}

static function_id add_function(struct functions *functions, struct program *program, uint64_t start,
				const char *symbol, unsigned traits)
{
	function_id id = functions->count;
	size_t page = id >> FUNCTION_PAGE_BITS;
	if (page == FUNCTION_PAGES)
		out_of_memory();
	if (!functions->pages[page])
		functions->pages[page] = allocate_zeroed(1 << FUNCTION_PAGE_BITS, sizeof(struct function));
	*function_get(functions, id) = (struct function){
		.symbol = symbol,
		.program = program,
		.start = start,
		.traits = traits | (symbol ? traits_by_name(program, symbol) : 0),
	};
	functions->count = id + 1;
	return id;
}

void functions_init(struct functions *functions, bool demangles)
{
	static const char *const names[FIRST_REAL_FUNCTION] = {
		[FUNCTION_NONE] = "",
		[FUNCTION_SYSCALL] = "[syscall]",
		[FUNCTION_INTERRUPT] = "[interrupt]",
		[FUNCTION_OFF_CPU] = "[off-cpu]",
		[FUNCTION_GAP] = "[gap]",
		[FUNCTION_GUEST] = "[guest]",
		[FUNCTION_TRUNCATED] = "[truncated]",
		[FUNCTION_UNKNOWN] = "[unknown]",
	};
	*functions = (struct functions){.demangles = demangles};
	pthread_mutex_init(&functions->lock, NULL);
	functions->pages = allocate_zeroed(FUNCTION_PAGES, sizeof(struct function *));
	for (size_t i = 0; i < FIRST_REAL_FUNCTION; i++)
		add_function(functions, NULL, 0, names[i],
			     i == FUNCTION_UNKNOWN ? FUNCTION_HAS_NO_BOUNDS : 0);
}

void functions_deinit(struct functions *functions)
{
	for (size_t page = 0; page < FUNCTION_PAGES && functions->pages[page]; page++)
		free(functions->pages[page]);
	free(functions->pages);
	map_free(&functions->by_start);
	map_free(&functions->by_symbol);
	map_free(&functions->by_place);
	names_free(&functions->names);
	pthread_mutex_destroy(&functions->lock);
}

function_id function_starting_at(struct functions *functions, struct program *program, uint64_t start,
				 const char *symbol, unsigned traits)
{
	pthread_mutex_lock(&functions->lock);
	struct map_entry *entry = map_put(&functions->by_start, (uintptr_t)program, start);
	if (!entry->value)
		entry->value = add_function(functions, program, start, symbol, traits);
	function_id id = (function_id)entry->value;
	pthread_mutex_unlock(&functions->lock);
	return id;
}

function_id function_named(struct functions *functions, struct program *program, const char *symbol,
			   size_t length)
{
	AUTO_FREE char *stem = format_text("%.*s", (int)symbol_stem_length(symbol, length), symbol);
	AUTO_FREE char *usual = program ? usual_alias(program, stem) : NULL;
	pthread_mutex_lock(&functions->lock);
	symbol = names_intern_text(&functions->names, usual ? usual : stem);
	struct map_entry *entry = map_put(&functions->by_symbol, (uintptr_t)program, (uintptr_t)symbol);
	if (!entry->value)
		entry->value = add_function(functions, program, 0, symbol, 0);
	function_id id = (function_id)entry->value;
	pthread_mutex_unlock(&functions->lock);
	return id;
}

const char *functions_keep_text(struct functions *functions, const char *text)
{
	pthread_mutex_lock(&functions->lock);
	text = names_intern_text(&functions->names, text);
	pthread_mutex_unlock(&functions->lock);
	return text;
}

function_id function_inlined(struct functions *functions, struct program *program, const char *symbol,
			     struct source_place place)
{
	function_id namesake = function_named(functions, program, symbol, strlen(symbol));
	pthread_mutex_lock(&functions->lock);
	struct map_entry *entry =
		map_put(&functions->by_place, (uint64_t)namesake << 32 | place.line, (uintptr_t)place.file);
	if (!entry->value) {
		entry->value =
			add_function(functions, program, 0, function_get(functions, namesake)->symbol, 0);
		struct function *function = function_get(functions, (function_id)entry->value);
		function->traits = FUNCTION_IS_INLINED;
		function->file = place.file;
		function->line = place.line;
	}
	function_id id = (function_id)entry->value;
	pthread_mutex_unlock(&functions->lock);
	return id;
}

size_t symbol_stem_length(const char *symbol, size_t length)
{
	static const char demangled_cold[] = " [clone .cold", cold[] = ".cold";
	const char *end = symbol + length;
	const char *mark;
	if (memchr(symbol, '.', length)) { /* which is far quicker to rule out */
		if ((mark = memmem(symbol, length, demangled_cold, strlen(demangled_cold))))
			return (size_t)(mark - symbol);
		mark = memmem(symbol, length, cold, strlen(cold));
		if (mark > symbol && (mark + strlen(cold) == end || mark[strlen(cold)] == '.'))
			return (size_t)(mark - symbol);
	}

	/* A version is "@@NAME" or "@NAME", in capitals; "@plt" stays. */
	mark = memchr(symbol, '@', length);
	bool is_version = mark > symbol && mark + 1 < end && mark[1] >= '@' && mark[1] <= 'Z';
	return is_version ? (size_t)(mark - symbol) : length;
}

char *symbol_demangle(const char *symbol)
{
	size_t length = symbol_stem_length(symbol, strlen(symbol));
	const char *suffix = !symbol[length] && ends_with(symbol, "@plt") ? "@plt" : "";
	AUTO_FREE char *mangled = format_text("%.*s", (int)(length - strlen(suffix)), symbol);
	AUTO_FREE char *name = demangle(mangled);
	return format_text("%s%s", name, suffix);
}

static char *spell_name(const struct functions *functions, const struct function *function)
{
	const char *symbol = function->symbol;
	if (!symbol)
		return format_text("%s+0x%" PRIx64, function->program->name, function->start);
	if (functions->demangles)
		return symbol_demangle(symbol);
	return format_text("%.*s", (int)symbol_stem_length(symbol, strlen(symbol)), symbol);
}

const char *function_name(struct functions *functions, function_id id)
{
	struct function *function = function_get(functions, id);
	if (!function->name) {
		AUTO_FREE char *name = spell_name(functions, function);
		function->name = functions_keep_text(functions, name);
	}
	return function->name;
}

const char *function_program_name(const struct functions *functions, function_id id)
{
	return program_shown_name(function_get(functions, id)->program);
}

bool function_is_unresolved(const struct functions *functions, function_id id)
{
	return id == FUNCTION_UNKNOWN || !function_get(functions, id)->symbol;
}
