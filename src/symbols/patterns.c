#include "symbols/patterns.h"

#include "base/spelling.h"
#include "symbols/name.h"

#include <fnmatch.h>

void patterns_init(struct patterns *patterns, const struct globs *globs, struct functions *functions)
{
	*patterns = (struct patterns){.globs = globs,
				      .functions = functions,
				      .has_matched = allocate_zeroed(globs->count + 1, sizeof(bool))};
}

void patterns_deinit(struct patterns *patterns)
{
	vector_free(&patterns->verdicts);
	aliases_free(&patterns->aliases);
	free(patterns->has_matched);
}

bool glob_matches(const char *glob, const char *text)
{
	return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

/* Tries all globs, since each that matches nothing is reported. */
static bool match_text(struct patterns *patterns, const char *text, bool is_exact)
{
	bool matches = false;
	for (size_t i = 0; i < patterns->globs->count; i++) {
		const char *glob = patterns->globs->at[i];
		if (is_exact ? strcmp(glob, text) == 0 : glob_matches(glob, text))
			matches = patterns->has_matched[i] = true;
	}
	return matches;
}

/* With every subset of its decorations left out. */
static bool match_name(struct patterns *patterns, const char *text)
{
	struct parsed_name name = name_parse(text);
	bool matches = match_text(patterns, text, false);
	for (unsigned omitted = name.kinds; omitted; omitted = (omitted - 1) & name.kinds) {
		AUTO_FREE char *spelling = name_spell(&name, omitted, 0);
		matches |= match_text(patterns, spelling, false);
	}
	parsed_name_free(&name);
	return matches;
}

static bool match_symbol(struct patterns *patterns, const char *symbol)
{
	AUTO_FREE char *name = symbol_demangle(symbol);
	bool matches = match_text(patterns, symbol, true);
	return match_name(patterns, name) || matches;
}

bool patterns_test(struct patterns *patterns, function_id id)
{
	const struct function *function = function_get(patterns->functions, id);
	struct symbol_names symbols = {0};
	aliases_find(&patterns->aliases, function, &symbols);
	bool matches = match_text(patterns, function_name(patterns->functions, id), false);
	if (function->symbol)
		matches |= match_symbol(patterns, function->symbol);
	vector_each (symbol, &symbols)
		if (*symbol != function->symbol)
			matches |= match_symbol(patterns, *symbol);
	vector_free(&symbols);

	vector_extend_to(&patterns->verdicts, id + 1);
	patterns->verdicts.at[id] = matches ? PATTERN_MATCHES : PATTERN_DIFFERS;
	return matches;
}

/* Whether it is `name` but for some outer scopes. */
static bool lacks_only_scopes(const char *glob, const struct parsed_name *name)
{
	for (unsigned omitted = 1; omitted <= name->outer_scopes; omitted++) {
		AUTO_FREE char *inner = name_spell(name, NAME_DECORATIONS, omitted);
		if (glob_matches(glob, inner))
			return true;
	}
	return false;
}

char *patterns_hint(const struct patterns *patterns, const char *glob)
{
	struct spelling misspelled = {glob};
	const char *unscoped = NULL;
	AUTO_FREE char *bare_glob = name_without(glob, NAME_DECORATIONS);
	for (function_id function = 0; function < patterns->verdicts.count; function++) {
		if (patterns->verdicts.at[function] == PATTERN_UNTESTED)
			continue;
		struct parsed_name name = name_parse(function_name(patterns->functions, function));
		AUTO_FREE char *bare = name_spell(&name, NAME_DECORATIONS, 0);
		const char *kept = functions_keep_text(patterns->functions, bare);
		spelling_offer(&misspelled, kept);
		if ((!unscoped || strcmp(kept, unscoped) < 0) &&
		    (strcmp(bare, bare_glob) == 0 || lacks_only_scopes(bare_glob, &name)))
			unscoped = kept;
		parsed_name_free(&name);
	}
	return unscoped ? format_text("; did you mean %s?", unscoped) : spelling_hint(&misspelled, "");
}
