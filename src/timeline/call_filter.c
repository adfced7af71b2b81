#include "timeline/call_filter.h"

/* A call that matches. */
struct match {
	struct ranked_call call;
	bool is_kept;
};

struct suspended_match {
	struct match match;
	uint64_t since;
	size_t depth; /* among the fiber's slices */
	uint16_t suspension;
	bool is_there;
};

enum match_state {
	MATCH_NONE,
	MATCH_OPEN,
	MATCH_CLOSING, /* its slices are being left because the fiber is suspended */
	MATCH_PENDING, /* it goes on in the next slice that is entered at `pending_depth` or deeper */
};

struct call_filter_thread {
	VECTOR(struct event) callers; /* their entries */
	size_t callers_shown;

	enum match_state state;
	struct match match;
	size_t open_in_match, pending_depth;
};

void call_filter_init(struct call_filter *filter, const struct call_filter_request *request,
		      struct functions *functions)
{
	*filter = (struct call_filter){.request = request};
	patterns_init(&filter->patterns, &request->globs, functions);
}

void call_filter_deinit(struct call_filter *filter)
{
	patterns_deinit(&filter->patterns);
	vector_free(&filter->ran_outside);
	vector_free(&filter->ranked);
	map_free(&filter->ranks);
}

static void mark(struct call_filter *filter, enum event_kind kind, const struct match *match, uint64_t time)
{
	if (filter->marks_calls && match->is_kept)
		timeline_add(&filter->out,
			     (struct event){.time = time,
					    .value = map_get(&filter->ranks, match->call.number, 0),
					    .kind = (uint8_t)kind,
					    .flags = EVENT_FOLLOWS_CUT});
}

/* Of calls that are equally slow, those that were met first stay. */
static void rank(struct call_filter *filter, struct ranked_call call, uint64_t end)
{
	call.duration = end - MIN(end, call.start);
	bool is_full = filter->slowest.count == filter->request->slowest;
	if (is_full && call.duration < filter->slowest.at[0].key)
		return;
	heap_push(&filter->slowest, (struct heap_item){call.duration, ~call.number,
						       memcpy(NEW(struct ranked_call), &call, sizeof call)});
	if (is_full)
		free(heap_pop(&filter->slowest).pointer);
}

static void end_match(struct call_filter *filter, const struct match *match, uint64_t time)
{
	if (filter->is_prepass)
		rank(filter, match->call, time);
	mark(filter, EVENT_CALL_END, match, time);
}

static void open_match(struct call_filter *filter, struct call_filter_thread *thread,
		       const struct event *event, const struct batch *batch)
{
	bool begins = thread->state == MATCH_NONE;
	thread->state = MATCH_OPEN;
	thread->open_in_match = 1;
	if (!thread->match.is_kept)
		return;
	while (thread->callers_shown < thread->callers.count)
		timeline_add(&filter->out, bare_event(thread->callers.at[thread->callers_shown++],
						      EVENT_IS_NO_CALL | EVENT_FOLLOWS_CUT));
	if (begins)
		mark(filter, EVENT_CALL_BEGIN, &thread->match, event->time);
	struct event entry = event->flags & EVENT_HAS_ARGUMENTS ? *event : bare_event(*event, 0);
	timeline_pass_on(&filter->out, &entry, batch)->flags |= EVENT_FOLLOWS_CUT;
}

static bool is_selected(struct call_filter *filter, function_id function)
{
	return patterns_match(&filter->patterns, function) &&
	       !(filter->ignores_inlined &&
		 function_get(filter->patterns.functions, function)->traits & FUNCTION_IS_INLINED);
}

static void enter_outside(struct call_filter *filter, struct call_filter_thread *thread,
			  const struct event *event, const struct batch *batch)
{
	bool matches = is_selected(filter, event->function);
	if (thread->state == MATCH_PENDING && thread->callers.count >= thread->pending_depth) {
		open_match(filter, thread, event, batch);
	} else if (thread->state == MATCH_NONE && matches) {
		uint64_t number = filter->match_count++;
		thread->match =
			(struct match){{number, event->time, 0, filter->out.thread, event->function},
				       !filter->request->slowest || map_get(&filter->ranks, number, 0)};
		open_match(filter, thread, event, batch);
	} else {
		filter->ran_outside.at[event->function] = true;
		vector_push(&thread->callers, *event);
	}
}

static void leave_outside(struct call_filter *filter, struct call_filter_thread *thread,
			  const struct event *event)
{
	if (--thread->callers.count >= thread->callers_shown)
		return;
	thread->callers_shown--;
	struct event *exit = timeline_add(&filter->out, bare_event(*event, EVENT_FOLLOWS_CUT));
	if (thread->state != MATCH_PENDING)
		exit->flags &= (uint8_t)~EVENT_IS_NO_RETURN;
}

static void close_match(struct call_filter *filter, struct call_filter_thread *thread,
			const struct event *exit)
{
	bool is_suspended = thread->state == MATCH_CLOSING;
	thread->state = !is_suspended && exit->flags & EVENT_IS_NO_RETURN ? MATCH_PENDING : MATCH_NONE;
	thread->pending_depth = 0;
	if (!is_suspended && thread->state == MATCH_NONE)
		end_match(filter, &thread->match, exit->time);
}

/* The call of a fiber that is not seen to wake ends when it was suspended. */
static void abandon(struct call_filter *filter, struct suspended_match *suspended)
{
	if (suspended->is_there)
		end_match(filter, &suspended->match, suspended->since);
	suspended->is_there = false;
}

static void suspend_match(struct call_filter *filter, struct call_filter_thread *thread,
			  const struct event *event)
{
	const struct fiber_switch *fiber = &event->fiber;
	if (fiber->slice_count < thread->open_in_match) /* the fiber is one of its callees */
		return;
	vector_extend_to(&filter->suspended, fiber->number + 1);
	abandon(filter, &filter->suspended.at[fiber->number]);
	filter->suspended.at[fiber->number] =
		(struct suspended_match){thread->match, event->time,
					 fiber->slice_count - thread->open_in_match, fiber->suspension, true};
	thread->state = MATCH_CLOSING;
}

static void resume_match(struct call_filter *filter, struct call_filter_thread *thread,
			 const struct event *event)
{
	const struct fiber_switch *fiber = &event->fiber;
	if (fiber->number >= filter->suspended.count || !filter->suspended.at[fiber->number].is_there)
		return;
	struct suspended_match *suspended = &filter->suspended.at[fiber->number];
	if (suspended->match.is_kept)
		timeline_add(&filter->out, *event)->flags |= EVENT_FOLLOWS_CUT;
	if (suspended->suspension != fiber->suspension || suspended->depth > fiber->slice_count) {
		abandon(filter, suspended);
	} else if (suspended->depth == fiber->slice_count) {
		end_match(filter, &suspended->match, event->time);
	} else {
		thread->state = MATCH_PENDING;
		thread->match = suspended->match;
		thread->pending_depth = thread->callers.count + suspended->depth;
	}
	suspended->is_there = false;
}

static void take_inside(struct call_filter *filter, struct call_filter_thread *thread,
			const struct event *event, const struct batch *batch)
{
	if (thread->match.is_kept)
		timeline_pass_on(&filter->out, event, batch);
	if (event->kind == EVENT_ENTER) {
		thread->open_in_match++;
		patterns_match(&filter->patterns, event->function); /* its pattern may match nowhere else */
	} else if (event->kind == EVENT_LEAVE && !--thread->open_in_match) {
		close_match(filter, thread, event);
	} else if (event->kind == EVENT_SUSPEND) {
		suspend_match(filter, thread, event);
	}
}

static void take_event(struct call_filter *filter, struct call_filter_thread *thread,
		       const struct event *event, const struct batch *batch)
{
	if (thread->open_in_match)
		take_inside(filter, thread, event, batch);
	else if (event->kind == EVENT_ENTER)
		enter_outside(filter, thread, event, batch);
	else if (event->kind == EVENT_LEAVE)
		leave_outside(filter, thread, event);
	else if (event->kind == EVENT_RESUME)
		resume_match(filter, thread, event);
}

static void take(void *context, struct batch *batch)
{
	struct call_filter *filter = context;
	vector_extend_to(&filter->ran_outside, filter->patterns.functions->count);
	vector_each (span, &batch->spans) {
		vector_extend_to(&filter->threads, span->thread->index + 1);
		timeline_switch(&filter->out, span->thread);
		struct call_filter_thread *thread = &filter->threads.at[span->thread->index];
		const struct event *event = batch->events.at + span->first;
		for (const struct event *end = event + span->count; event < end; event++)
			take_event(filter, thread, event, batch);
	}
}

struct batch_sink call_filter_begin(struct call_filter *filter, bool is_prepass, struct batch_sink next)
{
	filter->is_prepass = is_prepass;
	filter->match_count = 0;
	timeline_init(&filter->out, next);
	return (struct batch_sink){take, filter};
}

static void list_ranks(struct call_filter *filter)
{
	vector_extend_to(&filter->ranked, filter->slowest.count);
	for (size_t rank = filter->slowest.count; rank; rank--) {
		AUTO_FREE struct ranked_call *call = heap_pop(&filter->slowest).pointer;
		filter->ranked.at[rank - 1] = *call;
		map_put(&filter->ranks, call->number, 0)->value = rank;
	}
	vector_free(&filter->slowest);
}

bool call_filter_is_keeping(const struct call_filter *filter, const struct thread *thread)
{
	if (thread->index >= filter->threads.count)
		return false;
	const struct call_filter_thread *state = &filter->threads.at[thread->index];
	return state->open_in_match && state->match.is_kept;
}

void call_filter_end(struct call_filter *filter)
{
	timeline_flush(&filter->out);
	timeline_deinit(&filter->out);
	vector_each (thread, &filter->threads)
		vector_free(&thread->callers);
	vector_free(&filter->threads);
	vector_each (suspended, &filter->suspended)
		abandon(filter, suspended);
	vector_free(&filter->suspended);
	list_ranks(filter);
}
