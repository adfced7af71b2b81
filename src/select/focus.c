#include "select/focus.h"

#include <fnmatch.h>

enum verdict { UNMET, MATCHES, DIFFERS };

struct focus_thread {
	VECTOR(struct event) callers; /* their entries */
	size_t callers_shown;

	size_t depth_in_match; /* 0 outside one */
	uint64_t number, start;
	bool is_kept;
};

void focus_init(struct focus *focus, const struct focus_request *request, struct functions *functions)
{
	*focus = (struct focus){.request = request, .functions = functions};
}

void focus_deinit(struct focus *focus)
{
	vector_free(&focus->verdicts);
	vector_free(&focus->slowest);
	map_free(&focus->chosen);
}

/* "draw" of "draw(int) const". */
static char *without_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	for (size_t nesting = 0; at && at > name; at--) {
		nesting += (size_t)((*at == ')') - (*at == '('));
		if (!nesting)
			return format_text("%.*s", (int)(at - name), name);
	}
	return copy_text(name);
}

/* Names such as "[syscall]" and "operator*" are globs by accident, so the text itself matches too. */
static bool fits(const char *glob, const char *name)
{
	return name && (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0);
}

static COLD enum verdict judge(const struct focus *focus, function_id function)
{
	const char *name = function_name(focus->functions, function);
	AUTO_FREE char *stem = without_parameters(name);
	const char *clone = strstr(name, " [clone ");
	AUTO_FREE char *original = clone ? format_text("%.*s", (int)(clone - name), name) : NULL;
	const char *symbol = function_get(focus->functions, function)->symbol;
	vector_each (glob, &focus->request->globs)
		if (fits(*glob, name) || fits(*glob, stem) || fits(*glob, original) ||
		    (symbol && strcmp(*glob, symbol) == 0))
			return MATCHES;
	return DIFFERS;
}

static bool matches(struct focus *focus, function_id function)
{
	uint8_t *verdict = &focus->verdicts.at[function];
	if (unlikely(*verdict == UNMET))
		*verdict = (uint8_t)judge(focus, function);
	return *verdict == MATCHES;
}

bool focus_has_met(const struct focus *focus, function_id function)
{
	return function < focus->verdicts.count && focus->verdicts.at[function] != UNMET;
}

static void enter_match(struct focus *focus, struct focus_thread *thread, const struct event *event,
			const struct batch *batch)
{
	thread->depth_in_match = 1;
	thread->number = focus->match_count++;
	thread->start = event->time;
	thread->is_kept = !focus->request->slowest || map_get(&focus->chosen, thread->number, 0);
	if (!thread->is_kept)
		return;
	while (thread->callers_shown < thread->callers.count)
		timeline_add(&focus->out, thread->callers.at[thread->callers_shown++]);
	struct event entry = event->flags & EVENT_HAS_NOTES ? *event : bare_event(*event, 0);
	timeline_pass_on(&focus->out, &entry, batch)->flags |= EVENT_FOLLOWS_CUT;
}

/* Of calls that are equally slow, the earlier ones stay. */
static void rank(struct focus *focus, uint64_t number, uint64_t duration)
{
	bool is_full = focus->slowest.count == focus->request->slowest;
	if (is_full && duration <= focus->slowest.at[0].key)
		return;
	if (is_full)
		heap_pop(&focus->slowest);
	heap_push(&focus->slowest, (struct heap_item){.key = duration, .tie_break = ~number});
}

static void take_event(struct focus *focus, struct focus_thread *thread, const struct event *event,
		       const struct batch *batch)
{
	if (thread->depth_in_match) {
		thread->depth_in_match +=
			(size_t)((event->kind == EVENT_ENTER) - (event->kind == EVENT_LEAVE));
		if (thread->is_kept)
			timeline_pass_on(&focus->out, event, batch);
		if (!thread->depth_in_match && focus->is_surveying)
			rank(focus, thread->number, event->time - thread->start);
	} else if (event->kind == EVENT_ENTER && matches(focus, event->function)) {
		enter_match(focus, thread, event, batch);
	} else if (event->kind == EVENT_ENTER) {
		vector_push(&thread->callers, bare_event(*event, EVENT_IS_NO_CALL | EVENT_FOLLOWS_CUT));
	} else if (event->kind == EVENT_LEAVE && --thread->callers.count < thread->callers_shown) {
		thread->callers_shown--;
		timeline_add(&focus->out, bare_event(*event, EVENT_FOLLOWS_CUT));
	}
}

static void take(void *context, struct batch *batch)
{
	struct focus *focus = context;
	vector_extend_to(&focus->verdicts, focus->functions->count);
	vector_each (span, &batch->spans) {
		vector_extend_to(&focus->threads, span->thread->index + 1);
		timeline_switch(&focus->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(focus, &focus->threads.at[span->thread->index], &batch->events.at[i],
				   batch);
	}
}

struct batch_sink focus_begin(struct focus *focus, bool is_survey, struct batch_sink next)
{
	focus->is_surveying = is_survey;
	focus->match_count = 0;
	timeline_init(&focus->out, next);
	return (struct batch_sink){take, focus};
}

void focus_end(struct focus *focus)
{
	timeline_flush(&focus->out);
	timeline_deinit(&focus->out);
	vector_each (thread, &focus->threads)
		vector_free(&thread->callers);
	vector_free(&focus->threads);
	vector_each (call, &focus->slowest)
		map_put(&focus->chosen, ~call->tie_break, 0)->value = true;
	vector_free(&focus->slowest);
}
