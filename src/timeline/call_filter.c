#include "timeline/call_filter.h"

#include <fnmatch.h>

enum verdict { UNMET, MATCHES, DIFFERS };

struct call_filter_thread {
	VECTOR(struct event) callers; /* their entries */
	size_t callers_shown;

	size_t depth_in_match; /* 0 outside one */
	uint64_t number, start;
	bool is_kept;
};

void call_filter_init(struct call_filter *call_filter, const struct call_filter_request *request,
		      struct functions *functions)
{
	*call_filter = (struct call_filter){.request = request, .functions = functions};
}

void call_filter_deinit(struct call_filter *call_filter)
{
	vector_free(&call_filter->verdicts);
	vector_free(&call_filter->slowest);
	map_free(&call_filter->chosen);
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

static COLD enum verdict judge(const struct call_filter *call_filter, function_id function)
{
	const char *name = function_name(call_filter->functions, function);
	AUTO_FREE char *stem = without_parameters(name);
	const char *clone = strstr(name, " [clone ");
	AUTO_FREE char *original = clone ? format_text("%.*s", (int)(clone - name), name) : NULL;
	const char *symbol = function_get(call_filter->functions, function)->symbol;
	vector_each (glob, &call_filter->request->globs)
		if (fits(*glob, name) || fits(*glob, stem) || fits(*glob, original) ||
		    (symbol && strcmp(*glob, symbol) == 0))
			return MATCHES;
	return DIFFERS;
}

static bool matches(struct call_filter *call_filter, function_id function)
{
	uint8_t *verdict = &call_filter->verdicts.at[function];
	if (unlikely(*verdict == UNMET))
		*verdict = (uint8_t)judge(call_filter, function);
	return *verdict == MATCHES;
}

bool call_filter_has_met(const struct call_filter *call_filter, function_id function)
{
	return function < call_filter->verdicts.count && call_filter->verdicts.at[function] != UNMET;
}

static void enter_match(struct call_filter *call_filter, struct call_filter_thread *thread,
			const struct event *event, const struct batch *batch)
{
	thread->depth_in_match = 1;
	thread->number = call_filter->match_count++;
	thread->start = event->time;
	thread->is_kept = !call_filter->request->slowest || map_get(&call_filter->chosen, thread->number, 0);
	if (!thread->is_kept)
		return;
	while (thread->callers_shown < thread->callers.count)
		timeline_add(&call_filter->out, thread->callers.at[thread->callers_shown++]);
	struct event entry = event->flags & EVENT_HAS_ARGUMENTS ? *event : bare_event(*event, 0);
	timeline_pass_on(&call_filter->out, &entry, batch)->flags |= EVENT_FOLLOWS_CUT;
}

/* Of calls that are equally slow, the earlier ones stay. */
static void rank(struct call_filter *call_filter, uint64_t number, uint64_t duration)
{
	bool is_full = call_filter->slowest.count == call_filter->request->slowest;
	if (is_full && duration <= call_filter->slowest.at[0].key)
		return;
	if (is_full)
		heap_pop(&call_filter->slowest);
	heap_push(&call_filter->slowest, (struct heap_item){.key = duration, .tie_break = ~number});
}

static void take_event(struct call_filter *call_filter, struct call_filter_thread *thread,
		       const struct event *event, const struct batch *batch)
{
	if (thread->depth_in_match) {
		thread->depth_in_match +=
			(size_t)((event->kind == EVENT_ENTER) - (event->kind == EVENT_LEAVE));
		if (thread->is_kept)
			timeline_pass_on(&call_filter->out, event, batch);
		if (!thread->depth_in_match && call_filter->is_prepass)
			rank(call_filter, thread->number, event->time - thread->start);
	} else if (event->kind == EVENT_ENTER && matches(call_filter, event->function)) {
		enter_match(call_filter, thread, event, batch);
	} else if (event->kind == EVENT_ENTER) {
		vector_push(&thread->callers, bare_event(*event, EVENT_IS_NO_CALL | EVENT_FOLLOWS_CUT));
	} else if (event->kind == EVENT_LEAVE && --thread->callers.count < thread->callers_shown) {
		thread->callers_shown--;
		timeline_add(&call_filter->out, bare_event(*event, EVENT_FOLLOWS_CUT));
	}
}

static void take(void *context, struct batch *batch)
{
	struct call_filter *call_filter = context;
	vector_extend_to(&call_filter->verdicts, call_filter->functions->count);
	vector_each (span, &batch->spans) {
		vector_extend_to(&call_filter->threads, span->thread->index + 1);
		timeline_switch(&call_filter->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(call_filter, &call_filter->threads.at[span->thread->index],
				   &batch->events.at[i], batch);
	}
}

struct batch_sink call_filter_begin(struct call_filter *call_filter, bool is_prepass, struct batch_sink next)
{
	call_filter->is_prepass = is_prepass;
	call_filter->match_count = 0;
	timeline_init(&call_filter->out, next);
	return (struct batch_sink){take, call_filter};
}

void call_filter_end(struct call_filter *call_filter)
{
	timeline_flush(&call_filter->out);
	timeline_deinit(&call_filter->out);
	vector_each (thread, &call_filter->threads)
		vector_free(&thread->callers);
	vector_free(&call_filter->threads);
	vector_each (call, &call_filter->slowest)
		map_put(&call_filter->chosen, ~call->tie_break, 0)->value = true;
	vector_free(&call_filter->slowest);
}
