/* Each thread has a `clock`: the running sum of its weights. A function's total is how far that sum grows
 * between the function's outermost entry and exit. */
#include "analysis/function_costs.h"

#include "analysis/weigh.h"

enum { EVENTS_PER_ROUND = 256 };

struct cost_frame {
	struct function_cost *cost;
	uint64_t start, clock; /* when it was entered */
	bool is_call;
	bool is_timed; /* a call whose duration is still for this frame to add */
};

struct cost_frames {
	struct cost_frame *at;
	size_t count, capacity;
};

struct cost_stack {
	struct cost_frames frames;	    /* the first is `outside` */
	struct unfinished_calls unfinished; /* their depths do not count `outside` */
	uint64_t time, clock;
};

void function_costs_init(struct function_costs *costs, struct functions *functions,
			 const struct output_settings *settings)
{
	*costs = (struct function_costs){.functions = functions, .settings = settings};
}

void function_costs_deinit(struct function_costs *costs)
{
	suspended_fibers_finish(&costs->suspended);
	map_each (entry, &costs->by_name)
		durations_free(&((struct function_cost *)entry->pointer)->durations);
	vector_each (stack, &costs->stacks) {
		vector_free(&stack->frames);
		vector_free(&stack->unfinished);
	}
	vector_free(&costs->stacks);
	vector_free(&costs->rows);
	vector_free(&costs->by_function);
	map_free(&costs->by_name);
	names_free(&costs->programs);
	arena_free(&costs->arena);
}

static COLD struct function_cost *add_function(struct function_costs *costs, function_id id)
{
	const char *name = function_name(costs->functions, id),
		   *program = function_program_name(costs->functions, id);
	program = names_intern_text(&costs->programs, program);
	struct map_entry *entry = map_put(&costs->by_name, (uintptr_t)name, (uintptr_t)program);
	if (!entry->pointer) {
		struct function_cost *cost = entry->pointer = arena_allocate(&costs->arena, sizeof *cost);
		*cost = (struct function_cost){.function = id, .name = name, .program = program};
	}
	return costs->by_function.at[id] = entry->pointer;
}

static ALWAYS_INLINE struct function_cost *cost_of(struct function_costs *costs, function_id id)
{
	return likely(costs->by_function.at[id]) ? costs->by_function.at[id] : add_function(costs, id);
}

static struct unfinished_call take_call(struct cost_frame *frame, size_t depth)
{
	frame->is_timed = false;
	return (struct unfinished_call){&frame->cost->durations, frame->start, depth};
}

static COLD void switch_fibers(struct function_costs *costs, struct cost_stack *stack, struct cost_frame *top,
			       const struct event *event)
{
	if (event->kind == EVENT_RESUME) {
		unfinished_calls_resume(&stack->unfinished, &costs->suspended, event);
		return;
	}
	struct cost_frame *outermost = stack->frames.at + 1;
	struct cost_frame *first = top + 1 - MIN(event->fiber.slice_count, top + 1 - outermost);
	struct unfinished_calls *calls = unfinished_calls_suspend(
		&stack->unfinished, (size_t)(first - outermost), &costs->suspended, event);
	for (struct cost_frame *frame = first; frame <= top; frame++)
		if (frame->is_timed)
			vector_push(calls, take_call(frame, (size_t)(frame - first)));
}

/* For a slice that is left by a jump, or whose return ends other calls too. */
static ALWAYS_INLINE void leave_unfinished(struct cost_stack *stack, struct cost_frame *top,
					   const struct event *event)
{
	size_t depth = (size_t)(top - stack->frames.at) - 1;
	if (!(event->flags & EVENT_IS_NO_RETURN))
		unfinished_calls_end(&stack->unfinished, depth, event->time);
	else if (top->is_timed)
		unfinished_calls_add(&stack->unfinished, take_call(top, depth), event->time);
}

/* The outermost frame whose return ends no unfinished call. */
static const struct cost_frame *first_plain_frame(const struct cost_stack *stack)
{
	return stack->frames.at + 2 + unfinished_calls_depth(&stack->unfinished);
}

/* There must be room for a frame for each event. */
static ALWAYS_INLINE void add_round(struct function_costs *costs, struct cost_stack *stack,
				    const struct event *event, const struct event *end, enum scale scale)
{
	struct function_cost *const *by_function = costs->by_function.at;
	struct cost_frame *top = &vector_last(&stack->frames);
	const struct cost_frame *first_plain = first_plain_frame(stack);
	const bool has_calls = costs->settings->has_calls;
	uint64_t time = stack->time, clock = stack->clock;
	for (; event < end; event++) {
		struct function_cost *cost = top->cost;
		uint64_t weight = scale == SCALE_NONE ? event->kind == EVENT_LEAVE && top->is_call
						      : weigh(scale, event, time);
		time = event->time;
		clock += weight;
		cost->self += weight;
		if (event->kind == EVENT_ENTER) {
			bool is_call = !(event->flags & EVENT_IS_NO_CALL);
			cost = by_function[event->function];
			if (unlikely(!cost))
				cost = add_function(costs, event->function);
			cost->open++;
			*++top = (struct cost_frame){cost, time, clock, is_call, is_call && has_calls};
		} else if (likely(event->kind == EVENT_LEAVE)) {
			if (unlikely(event->flags & EVENT_IS_NO_RETURN || top < first_plain)) {
				leave_unfinished(stack, top, event);
				first_plain = first_plain_frame(stack);
			}
			if (likely(top->is_timed))
				durations_add(&cost->durations, time - top->start);
			cost->total += --cost->open ? 0 : clock - top->clock;
			top--;
		} else if (event->kind == EVENT_SUSPEND || event->kind == EVENT_RESUME) {
			switch_fibers(costs, stack, top, event);
			first_plain = first_plain_frame(stack);
		}
	}
	stack->frames.count = (size_t)(top + 1 - stack->frames.at);
	stack->time = time;
	stack->clock = clock;
}

void function_costs_add_events(struct function_costs *costs, struct cost_stack *stack,
			       const struct event *event, size_t count)
{
	enum scale scale = scale_of(costs->settings);
	for (const struct event *end = event + count; event < end; event += count) {
		count = (size_t)MIN(end - event, EVENTS_PER_ROUND);
		vector_reserve(&stack->frames, count + 1);
		if (scale == SCALE_TIME)
			add_round(costs, stack, event, event + count, SCALE_TIME);
		else if (scale == SCALE_INSTRUCTIONS)
			add_round(costs, stack, event, event + count, SCALE_INSTRUCTIONS);
		else
			add_round(costs, stack, event, event + count, scale);
	}
}

/* Only the current thread's frames have room to spare, since there can be very many threads. */
static void hand_over(struct cost_frames *from, struct cost_frames *to)
{
	struct cost_frames room = *from;
	*from = (struct cost_frames){0};
	vector_each (frame, &room)
		frame->cost->open--;
	if (room.count > 1)
		vector_append(from, room.at, room.count);
	room.count = 0;
	vector_append(&room, to->at, to->count);
	vector_each (frame, &room)
		frame->cost->open++;
	vector_free(to);
	*to = room;
}

struct cost_stack *function_costs_switch(struct function_costs *costs, size_t thread)
{
	vector_extend_to(&costs->by_function, costs->functions->count);
	vector_extend_to(&costs->stacks, thread + 1);
	struct cost_stack *stack = &costs->stacks.at[thread];
	if (thread != costs->current_thread)
		hand_over(&costs->stacks.at[costs->current_thread].frames, &stack->frames);
	costs->current_thread = thread;
	if (!stack->frames.count)
		vector_push(&stack->frames, (struct cost_frame){&costs->outside});
	return stack;
}

void function_costs_add(struct function_costs *costs, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		struct cost_stack *stack = function_costs_switch(costs, span->thread->index);
		function_costs_add_events(costs, stack, batch->events.at + span->first, span->count);
	}
}

bool cost_stack_list(const struct cost_stack *stack, size_t most, struct function_ids *list)
{
	size_t depth = stack->frames.count - 1, listed = depth <= most ? depth : 0;
	vector_push(list, (function_id)listed);
	for (size_t i = 1; i <= listed; i++)
		vector_push(list, stack->frames.at[i].cost->function);
	return depth <= most;
}

bool cost_stack_skip(struct cost_stack *stack, uint64_t time, uint64_t weight)
{
	if (unfinished_calls_depth(&stack->unfinished) >= (ptrdiff_t)stack->frames.count - 1)
		return false;
	stack->time = time;
	stack->clock += weight;
	return true;
}

void function_costs_enter_uncounted(struct function_costs *costs, struct cost_stack *stack,
				    function_id function)
{
	vector_push(&stack->frames, (struct cost_frame){cost_of(costs, function)});
	vector_last(&stack->frames).cost->open++;
}

void cost_stack_leave_uncounted(struct cost_stack *stack, size_t count)
{
	for (; count && stack->frames.count > 1; count--)
		stack->frames.at[--stack->frames.count].cost->open--;
}

void function_costs_add_table(struct function_costs *costs, const struct function_costs *other)
{
	vector_extend_to(&costs->by_function, costs->functions->count);
	map_each (entry, &other->by_name) {
		const struct function_cost *more = entry->pointer;
		struct function_cost *cost = cost_of(costs, more->function);
		cost->self += more->self;
		cost->total += more->total;
		durations_add_all(&cost->durations, &more->durations);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct function_cost *a = *(void *const *)left, *b = *(void *const *)right;
	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return a->name != b->name ? strcmp(a->name, b->name) : strcmp(a->program, b->program);
}

void function_costs_finish(struct function_costs *costs)
{
	suspended_fibers_finish(&costs->suspended);
	map_each (entry, &costs->by_name) {
		struct function_cost *cost = entry->pointer;
		cost->calls = durations_spread(&cost->durations);
		costs->whole += cost->self;
		if (cost->total || cost->calls.count)
			vector_push(&costs->rows, cost);
	}
	vector_sort(&costs->rows, heaviest_first);
}
