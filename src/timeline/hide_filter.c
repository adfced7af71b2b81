/* A function that tail-calls a hidden one is that one's caller, although it has left the stack. So its slice
 * stays open until the hidden one returns. */
#include "timeline/hide_filter.h"

enum frame_state {
	FRAME_SHOWN,
	FRAME_HIDDEN,
	FRAME_JUMPED, /* shown, but it has left the real stack by a tail call */
};

struct hide_frame {
	function_id function;
	enum frame_state state;
};

struct hide_stack {
	VECTOR(struct hide_frame) frames;
	size_t depth; /* of the slices that are shown */
	bool shows_placeholder;
	uint64_t time;		/* of the last event */
	size_t entries_to_skip; /* those of a fiber that has woken */
	uint16_t suspension;	/* of a fiber's */
};

void hide_filter_init(struct hide_filter *filter, struct hidden_functions *hidden, struct batch_sink next)
{
	static const char name[] = "[hidden]";
	*filter = (struct hide_filter){
		.hidden = hidden, .placeholder = function_named(hidden->functions, NULL, name, strlen(name))};
	timeline_init(&filter->out, next);
}

static void add_edge(struct hide_filter *filter, struct hide_stack *stack, enum event_kind kind,
		     function_id function, unsigned flags)
{
	stack->depth -= kind == EVENT_LEAVE;
	timeline_add(&filter->out, (struct event){.time = stack->time,
						  .function = function,
						  .depth = event_depth(stack->depth),
						  .kind = (uint8_t)kind,
						  .flags = (uint8_t)flags});
	stack->depth += kind == EVENT_ENTER;
}

static void pass_on(struct hide_filter *filter, const struct hide_stack *stack, const struct event *event,
		    const struct batch *batch)
{
	timeline_pass_on(&filter->out, event, batch)->depth = event_depth(stack->depth);
}

/* What is left of an entry or an exit that is not passed on. */
static void pass_on_work(struct hide_filter *filter, const struct hide_stack *stack,
			 const struct event *event)
{
	if (event->value && !(event->flags & EVENT_HAS_ARGUMENTS))
		timeline_add(&filter->out, (struct event){.time = event->time,
							  .value = event->value,
							  .depth = event_depth(stack->depth),
							  .kind = EVENT_WORK});
}

static void close_placeholder(struct hide_filter *filter, struct hide_stack *stack)
{
	if (stack->shows_placeholder)
		add_edge(filter, stack, EVENT_LEAVE, filter->placeholder, 0);
	stack->shows_placeholder = false;
}

static void close_jumped(struct hide_filter *filter, struct hide_stack *stack, unsigned flags)
{
	while (stack->frames.count && vector_last(&stack->frames).state == FRAME_JUMPED)
		add_edge(filter, stack, EVENT_LEAVE, stack->frames.at[--stack->frames.count].function, flags);
}

static void enter(struct hide_filter *filter, struct hide_stack *stack, const struct event *event,
		  const struct batch *batch)
{
	bool is_hidden = function_is_hidden(filter->hidden, event->function);
	if (is_hidden) {
		pass_on_work(filter, stack, event);
	} else if (stack->shows_placeholder) {
		pass_on_work(filter, stack, event);
		close_placeholder(filter, stack);
		struct event entry = event->flags & EVENT_HAS_ARGUMENTS ? *event : bare_event(*event, 0);
		pass_on(filter, stack, &entry, batch);
	} else {
		close_jumped(filter, stack, EVENT_IS_NO_RETURN);
		pass_on(filter, stack, event, batch);
	}
	stack->depth += !is_hidden;
	vector_push(&stack->frames,
		    (struct hide_frame){event->function, is_hidden ? FRAME_HIDDEN : FRAME_SHOWN});
}

static void leave(struct hide_filter *filter, struct hide_stack *stack, const struct event *event,
		  const struct batch *batch)
{
	size_t index = stack->frames.count - 1;
	while (stack->frames.at[index].state ==
	       FRAME_JUMPED) /* inlined functions, which jumped with this one */
		index--;
	struct hide_frame *frame = &stack->frames.at[index];
	bool returns = !(event->flags & EVENT_IS_NO_RETURN);
	if (frame->state == FRAME_SHOWN && returns) {
		stack->frames.count--;
		stack->depth--;
		pass_on(filter, stack, event, batch);
		return;
	}
	pass_on_work(filter, stack, event);
	if (frame->state == FRAME_SHOWN) {
		frame->state = FRAME_JUMPED;
		return;
	}
	memmove(frame, frame + 1, (--stack->frames.count - index) * sizeof *frame);
	if (returns)
		close_jumped(filter, stack, 0);
	if (!stack->frames.count)
		close_placeholder(filter, stack);
}

static void suspend(struct hide_filter *filter, struct hide_stack *stack, struct event event)
{
	close_placeholder(filter, stack);
	size_t first = stack->frames.count, shown = 0;
	for (size_t left = event.fiber.slice_count;
	     first && (left || stack->frames.at[first - 1].state == FRAME_JUMPED);) {
		enum frame_state state = stack->frames.at[--first].state;
		left -= state != FRAME_JUMPED;
		shown += state != FRAME_HIDDEN;
	}
	struct hide_stack *fiber = &filter->suspended.at[event.fiber.number];
	fiber->suspension = event.fiber.suspension;
	fiber->frames.count = 0;
	vector_append(&fiber->frames, stack->frames.at + first, stack->frames.count - first);
	event.fiber.slice_count = event_depth(shown);
	event.depth = event_depth(stack->depth);
	timeline_add(&filter->out, event);
}

/* The frames come back from the copy, since the entries that follow lack those that had jumped. */
static void resume(struct hide_filter *filter, struct hide_stack *stack, struct event event)
{
	struct hide_stack *fiber = &filter->suspended.at[event.fiber.number];
	size_t wanted = fiber->suspension == event.fiber.suspension ? event.fiber.slice_count : 0, shown = 0;
	size_t first = stack->frames.count;
	close_placeholder(filter, stack);
	event.depth = event_depth(stack->depth);
	for (size_t i = 0; i < fiber->frames.count && stack->entries_to_skip < wanted; i++) {
		vector_push(&stack->frames, fiber->frames.at[i]);
		stack->entries_to_skip += fiber->frames.at[i].state != FRAME_JUMPED;
		shown += fiber->frames.at[i].state != FRAME_HIDDEN;
	}
	fiber->frames.count = 0;
	event.fiber.slice_count = event_depth(shown);
	timeline_add(&filter->out, event);
	for (size_t i = first; i < stack->frames.count; i++)
		if (stack->frames.at[i].state != FRAME_HIDDEN)
			add_edge(filter, stack, EVENT_ENTER, stack->frames.at[i].function, EVENT_IS_NO_CALL);
}

static uint32_t shown_stack(struct hide_filter *filter, uint32_t number)
{
	vector_extend_to(&filter->shown_stacks, number + 1);
	if (filter->shown_stacks.at[number])
		return filter->shown_stacks.at[number] - 1;
	const struct sampled_stack *whole = stack_table_get(filter->stacks, number);
	VECTOR(function_id) shown = {0};
	for (size_t i = 0; i < whole->depth; i++)
		if (!function_is_hidden(filter->hidden, whole->functions[i]))
			vector_push(&shown, whole->functions[i]);
	if (!shown.count)
		vector_push(&shown, filter->placeholder);
	uint32_t found = stack_table_add(filter->stacks, shown.at, shown.count);
	filter->shown_stacks.at[number] = found + 1;
	vector_free(&shown);
	return found;
}

static bool has_weight(const struct hide_stack *stack, const struct event *event)
{
	return event->time > stack->time || event->kind == EVENT_SAMPLE || event->kind == EVENT_CODE ||
	       (event->kind <= EVENT_WORK && event->value);
}

static void take_event(struct hide_filter *filter, struct hide_stack *stack, const struct event *event,
		       const struct batch *batch)
{
	if (!stack->depth && stack->frames.count && has_weight(stack, event)) {
		add_edge(filter, stack, EVENT_ENTER, filter->placeholder, EVENT_IS_NO_CALL);
		stack->shows_placeholder = true;
	}
	stack->time = event->time;
	if (event->kind == EVENT_SUSPEND || event->kind == EVENT_RESUME) {
		vector_extend_to(&filter->suspended, event->fiber.number + 1U);
		(event->kind == EVENT_SUSPEND ? suspend : resume)(filter, stack, *event);
	} else if (event->kind == EVENT_ENTER && stack->entries_to_skip) {
		stack->entries_to_skip--;
	} else if (event->kind <= EVENT_LEAVE) {
		(event->kind == EVENT_ENTER ? enter : leave)(filter, stack, event, batch);
	} else if (event->kind == EVENT_STACK) {
		struct event sample = *event;
		sample.sample.stack = shown_stack(filter, event->sample.stack);
		pass_on(filter, stack, &sample, batch);
	} else {
		pass_on(filter, stack, event, batch);
	}
}

static void take(void *context, struct batch *batch)
{
	struct hide_filter *filter = context;
	vector_each (span, &batch->spans) {
		vector_extend_to(&filter->threads, span->thread->index + 1);
		timeline_switch(&filter->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(filter, &filter->threads.at[span->thread->index], &batch->events.at[i],
				   batch);
	}
}

struct batch_sink hide_filter_sink(struct hide_filter *filter)
{
	return (struct batch_sink){take, filter};
}

void hide_filter_finish(struct hide_filter *filter)
{
	timeline_flush(&filter->out);
	timeline_deinit(&filter->out);
	vector_each (stack, &filter->threads)
		vector_free(&stack->frames);
	vector_each (stack, &filter->suspended)
		vector_free(&stack->frames);
	vector_free(&filter->shown_stacks);
	vector_free(&filter->threads);
	vector_free(&filter->suspended);
}
