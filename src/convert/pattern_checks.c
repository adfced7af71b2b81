#include "convert/pattern_checks.h"

#include "base/text.h"
#include "symbols/dwarf/inlines.h"

/* A function that matches, and one that it was inlined into. Of several pairs, the first by name. */
struct inlined_copy {
	const char *name, *host;
};

static void keep_first(struct inlined_copy *first, struct inlined_copy copy)
{
	if (!first->name || (strcmp(copy.name, first->name) ?: strcmp(copy.host, first->host)) < 0)
		*first = copy;
}

static void search_function(struct patterns *patterns, function_id id, struct inlined_copy *first)
{
	struct functions *functions = patterns->functions;
	const struct function *host = function_get(functions, id);
	uint64_t end;
	if (!host->start || !symbol_table_find(&host->program->symbols, host->start, &end))
		return;
	struct inlined_chain chain;
	for (uint64_t address = host->start; address < end; address = MAX(chain.valid_until, address + 1)) {
		program_inlined(host->program, address, &chain);
		for (size_t i = 0; i < chain.count; i++)
			if (patterns_match(patterns, chain.functions[i]))
				keep_first(first,
					   (struct inlined_copy){function_name(functions, chain.functions[i]),
								 function_name(functions, id)});
	}
}

/* Only in functions that ran outside the selected calls: what ran inside them is selected anyway. The dynamic
 * loader inlines namesakes of malloc() and its kin, which are not what anyone means who has found the real
 * ones. */
static struct inlined_copy find_inlined_copy(struct call_filter *filter)
{
	struct inlined_copy first = {0};
	for (function_id id = 0; id < filter->ran_outside.count; id++) {
		const struct program *program =
			filter->ran_outside.at[id] ? function_get(filter->patterns.functions, id)->program
						   : NULL;
		if (program && !(filter->match_count && starts_with(program->name, "ld-")))
			search_function(&filter->patterns, id, &first);
	}
	return first;
}

/* What to do so that inlined functions are seen, or NULL if they are. */
static const char *inlining_remedy(const struct plan *plan)
{
	if (plan->settings.has_calls)
		return plan->options->shows_inlined ? NULL : "add --inline";
	return plan->options->hides_inlined ? "leave out --no-inline" : NULL;
}

static char *describe_miss(const struct passes *passes, const char *glob)
{
	AUTO_FREE char *hint = patterns_hint(&passes->call_filter.patterns, glob);
	const char *advice =
		"; an inlined function shows only with debug info, and in text only if perf printed it";
	return format_text("no call matches --function %s (-o functions:- lists them)%s", glob,
			   *hint ? hint : advice);
}

static void warn_of_unmatched(const struct patterns *patterns, const char *sign, struct warnings *warnings)
{
	for (size_t i = 0; i < patterns->globs->count; i++) {
		if (patterns->has_matched[i])
			continue;
		AUTO_FREE char *hint = patterns_hint(patterns, patterns->globs->at[i]);
		warnings_add(warnings, "unmatched_hide",
			     "no function or program matches --hide %s%s (-o functions:- lists them)%s", sign,
			     patterns->globs->at[i], hint);
	}
}

bool check_patterns(struct passes *passes, struct error *error)
{
	warn_of_unmatched(&passes->hidden.hidden, "", passes->plan->set->warnings);
	warn_of_unmatched(&passes->hidden.shown, "!", passes->plan->set->warnings);
	const struct plan *plan = passes->plan;
	struct call_filter *filter = &passes->call_filter;
	const struct globs *globs = &filter->request->globs;
	if (!globs->count)
		return true;

	AUTO_BUFFER struct buffer problems = {0};
	const char *remedy = inlining_remedy(plan);
	struct inlined_copy copy = remedy ? find_inlined_copy(filter) : (struct inlined_copy){0};
	if (copy.name) {
		buffer_printf(&problems, "%s is inlined in %s, where --function does not see it; %s",
			      copy.name, copy.host, remedy);
		if (filter->match_count)
			warnings_add(plan->set->warnings, "inlined_function", "%s", buffer_text(&problems));
	}
	for (size_t i = 0; i < globs->count; i++) {
		if (filter->patterns.has_matched[i])
			continue;
		AUTO_FREE char *miss = describe_miss(passes, globs->at[i]);
		buffer_printf(&problems, "%s%s", problems.count ? "; and " : "", miss);
		if (filter->match_count)
			warnings_add(plan->set->warnings, "unmatched_function", "%s", miss);
	}
	return filter->match_count || fail_empty(error, "%s: nothing to convert: %s",
						 plan->set->recordings.at[0]->name, buffer_text(&problems));
}
