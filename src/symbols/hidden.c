#include "symbols/hidden.h"

#include "symbols/program.h"

void hidden_functions_init(struct hidden_functions *hidden, const struct hide_request *request,
			   struct patterns *selected)
{
	*hidden = (struct hidden_functions){.functions = selected->functions, .selected = selected};
	patterns_init(&hidden->hidden, &request->hidden, hidden->functions);
	patterns_init(&hidden->shown, &request->shown, hidden->functions);
}

void hidden_functions_deinit(struct hidden_functions *hidden)
{
	patterns_deinit(&hidden->hidden);
	patterns_deinit(&hidden->shown);
	vector_free(&hidden->verdicts);
}

static bool matches_function_or_program(struct patterns *patterns, function_id function)
{
	const struct program *program = function_get(patterns->functions, function)->program;
	bool matches = patterns->globs->count && patterns_match(patterns, function);
	for (size_t i = 0; program && i < patterns->globs->count; i++) {
		const char *glob = patterns->globs->at[i];
		if (glob_matches(glob, function_program_name(patterns->functions, function)) ||
		    glob_matches(glob, program->name) || (*glob == '/' && glob_matches(glob, program->path)))
			matches = patterns->has_matched[i] = true;
	}
	return matches;
}

/* "All else" spares the marks of time that was lost or not spent running, which no caller should take for its
 * own. */
static bool is_spared(function_id function)
{
	return function == FUNCTION_GAP || function == FUNCTION_OFF_CPU || function == FUNCTION_TRUNCATED;
}

static COLD bool decide(struct hidden_functions *hidden, function_id function)
{
	bool is_named = matches_function_or_program(&hidden->hidden, function);
	bool is_left_out = hidden->shown.globs->count &&
			   !matches_function_or_program(&hidden->shown, function) && !is_spared(function);
	bool is_selected = hidden->selected->globs->count && patterns_match(hidden->selected, function);
	return (is_named || is_left_out) && !is_selected;
}

bool function_is_hidden(struct hidden_functions *hidden, function_id function)
{
	vector_extend_to(&hidden->verdicts, function + 1);
	uint8_t *verdict = &hidden->verdicts.at[function];
	if (unlikely(*verdict == PATTERN_UNTESTED))
		*verdict = decide(hidden, function) ? PATTERN_MATCHES : PATTERN_DIFFERS;
	return *verdict == PATTERN_MATCHES;
}
