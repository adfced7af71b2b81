/* Each thread has a stack of frames, and each frame a position: the last instruction that it ran, which in a
 * caller is the call. A frame is linked once it has its call_cost and its node. The inclusive cost of a call
 * is how far the thread's running sum grows while the frame is linked. Frames that are no calls are linked
 * only when they have a cost, because the positions of a sample come after its slices. */
#include "analysis/code_costs.h"

#include "analysis/grouping.h"
#include "analysis/weigh.h"
#include "symbols/program.h"

struct code_frame {
	function_id function;
	uint32_t node;
	struct site *position;	/* NULL if unknown */
	struct call_cost *call; /* NULL in the outermost */
	struct cost sum_at_start;
	bool is_inlined; /* a frame of text, which is linked as a copy of its caller */
};

struct code_stack {
	VECTOR(struct code_frame) frames;
	size_t linked_count;
	const struct thread *thread;
	uint64_t time, group_changes_at;
	struct cost sum;
	uint64_t announced; /* the weight that a trace's next event has; see weigh_event() */
};

void code_costs_init(struct code_costs *costs, struct functions *functions,
		     const struct output_settings *settings, bool wants_tree)
{
	*costs = (struct code_costs){.sites = {functions},
				     .origins = {functions},
				     .first_time = UINT64_MAX,
				     .settings = settings,
				     .wants_tree = wants_tree};
	site_tree_init(&costs->tree, &costs->sites);
}

void code_costs_deinit(struct code_costs *costs)
{
	vector_each (stack, &costs->stacks)
		vector_free(&stack->frames);
	vector_free(&costs->stacks);
	vector_free(&costs->sampled);
	vector_free(&costs->counted);
	vector_free(&costs->calls);
	map_free(&costs->calls_by_site);
	site_tree_deinit(&costs->tree);
	sites_free(&costs->sites);
	sites_free(&costs->origins);
}

static ALWAYS_INLINE struct site *site_of(struct code_costs *costs, const struct code_frame *frame)
{
	return likely(frame->position) ? frame->position
				       : sites_find(&costs->sites, frame->function, NULL, 0);
}

static struct call_cost *find_call(struct code_costs *costs, const struct site *site, function_id callee)
{
	struct map_entry *entry = map_put(&costs->calls_by_site, (uintptr_t)site, callee);
	if (unlikely(!entry->pointer)) {
		struct call_cost *call = entry->pointer = arena_allocate(&costs->sites.arena, sizeof *call);
		*call = (struct call_cost){site, callee, (uint32_t)costs->calls.count};
		vector_push(&costs->calls, call);
	}
	return entry->pointer;
}

static void link_outermost(struct code_costs *costs, struct code_stack *stack, struct code_frame *frame)
{
	enum grouping grouping = costs->settings->grouping;
	frame->call = NULL;
	if (!costs->wants_tree)
		return;
	function_id group = group_at(costs->sites.functions, grouping, stack->thread, stack->time);
	uint32_t parent = group ? site_tree_child(&costs->tree, SITE_TREE_ROOT, NULL, group) : SITE_TREE_ROOT;
	frame->node = site_tree_child(&costs->tree, parent, NULL, frame->function);
}

static ALWAYS_INLINE void link_callee(struct code_costs *costs, struct code_frame *frame)
{
	const struct code_frame *caller = frame - 1;
	struct site *site = site_of(costs, caller);
	if (unlikely(!site->last_call || site->last_call->callee != frame->function))
		site->last_call = find_call(costs, site, frame->function);
	struct call_cost *call = frame->call = site->last_call;
	if (!costs->wants_tree)
		return;
	if (call->last_parent != caller->node) {
		call->last_parent = caller->node;
		call->last_node = site_tree_child(&costs->tree, caller->node, site, frame->function);
	}
	frame->node = call->last_node;
}

static void link_frames(struct code_costs *costs, struct code_stack *stack)
{
	for (; stack->linked_count < stack->frames.count; stack->linked_count++) {
		struct code_frame *frame = &stack->frames.at[stack->linked_count];
		frame->sum_at_start = stack->sum;
		if (!stack->linked_count) {
			link_outermost(costs, stack, frame);
		} else if (unlikely(frame->is_inlined)) {
			frame->node = frame[-1].node;
			frame->position = site_of(costs, frame - 1);
			frame->call = NULL;
		} else {
			link_callee(costs, frame);
		}
	}
}

static ALWAYS_INLINE void unlink_down_to(struct code_stack *stack, size_t count)
{
	while (stack->linked_count > count) {
		const struct code_frame *frame = &stack->frames.at[--stack->linked_count];
		if (frame->call)
			cost_add(&frame->call->inclusive,
				 (struct cost){stack->sum.weight - frame->sum_at_start.weight,
					       stack->sum.count - frame->sum_at_start.count});
	}
}

static ALWAYS_INLINE struct code_frame *linked_top(struct code_costs *costs, struct code_stack *stack)
{
	if (unlikely(stack->linked_count < stack->frames.count))
		link_frames(costs, stack);
	return &vector_last(&stack->frames);
}

static ALWAYS_INLINE void charge_tree(struct code_costs *costs, const struct code_frame *frame,
				      struct cost cost)
{
	if (costs->wants_tree && frame->position)
		site_tree_add(&costs->tree, frame->node, frame->position, cost.weight);
	else if (costs->wants_tree)
		costs->tree.nodes.at[frame->node].unplaced += cost.weight;
}

/* A sampled wait has the scheduler's frames too, but its origin is the last instruction in user space. */
static void charge_origin(struct code_costs *costs, const struct code_stack *stack, function_id function,
			  struct cost cost)
{
	const struct site *origin = NULL;
	for (size_t i = stack->frames.count; i-- && !origin && function != FUNCTION_GAP;) {
		const struct site *site = stack->frames.at[i].position;
		if (site && site->program && site->program->kind != PROGRAM_KERNEL &&
		    site->program->kind != PROGRAM_MODULE)
			origin = site;
	}
	cost_add(&sites_find(&costs->origins, function, origin ? origin->program : NULL,
			     origin ? origin->address : 0)
			  ->cost,
		 cost);
}

static ALWAYS_INLINE void charge_site(struct code_costs *costs, const struct code_stack *stack,
				      const struct code_frame *frame, struct cost cost)
{
	struct site *site = site_of(costs, frame);
	cost_add(&site->cost, cost);
	if (unlikely(site_is_made_up(costs->sites.functions, site)))
		charge_origin(costs, stack, site->function, cost);
}

/* Charges the innermost frame's position. */
static void charge(struct code_costs *costs, struct code_stack *stack, struct cost cost)
{
	struct code_frame *top = linked_top(costs, stack);
	charge_site(costs, stack, top, cost);
	charge_tree(costs, top, cost);
}

/* Code that has no frame, such as a PLT entry, counts for the instruction that called it. The decoder enters
 * the function behind a stub before the stub runs, so that instruction may be the caller's. */
static ALWAYS_INLINE void charge_frameless(struct code_costs *costs, struct code_stack *stack,
					   struct cost cost)
{
	struct code_frame *top = &vector_last(&stack->frames);
	if (top->position || stack->frames.count == 1) {
		charge(costs, stack, cost);
		return;
	}
	charge_site(costs, stack, top - 1, cost);
	cost_add(&top->sum_at_start, cost);
	charge_tree(costs, top, cost);
}

/* Valgrind gives only the stubs of .plt to their calls. Counts by line are to equal its, so the others, such
 * as those of .plt.got and retpolines, count for the function and for no line. */
static ALWAYS_INLINE void charge_stub(struct code_costs *costs, struct code_stack *stack,
				      const struct range_cost *stub, struct cost cost)
{
	if (stub->is_in_plt) {
		charge_frameless(costs, stack, cost);
		return;
	}
	struct code_frame without_position = vector_last(&stack->frames);
	without_position.position = NULL;
	charge_site(costs, stack, &without_position, cost);
	charge_tree(costs, &without_position, cost);
}

/* Whether --hide took this code's frame out. Code without symbols also differs from its frame's function,
 * since it is a new function at each address, but is not hidden. */
static bool is_hidden(const struct code_costs *costs, const struct code_frame *top,
		      const struct code_range *code)
{
	const struct functions *functions = costs->sites.functions;
	return costs->settings->hides_frames && code->function != top->function &&
	       !(function_get(functions, code->function)->traits &
		 function_get(functions, top->function)->traits & FUNCTION_HAS_NO_BOUNDS);
}

static ALWAYS_INLINE struct range_cost *cost_of_range(struct code_costs *costs, struct code_range *code)
{
	if (unlikely(!code->cost))
		code->cost = sites_find_range(&costs->sites, code);
	return code->cost;
}

static ALWAYS_INLINE void run_range(struct code_costs *costs, struct code_stack *stack,
				    struct code_range *code, struct cost cost, bool is_counted)
{
	struct code_frame *top = linked_top(costs, stack);
	if (unlikely(code->is_hidden_stub)) {
		charge_stub(costs, stack, cost_of_range(costs, code), cost);
		return;
	}
	if (!is_counted && is_hidden(costs, top, code)) {
		charge_frameless(costs, stack, cost);
		return;
	}
	struct range_cost *range = cost_of_range(costs, code);
	top->position = range->last;
	if (!is_counted) {
		range->runs++;
		range->times_taken += code->ends_in_taken_branch;
		range->weight += cost.weight;
	}
	if (costs->wants_tree)
		site_tree_add_range(&costs->tree, top->node, range, cost.weight);
}

static ALWAYS_INLINE void enter(struct code_costs *costs, struct code_stack *stack, const struct event *event,
				enum scale scale)
{
	vector_reserve(&stack->frames, 1);
	struct code_frame *frame = &stack->frames.at[stack->frames.count++];
	frame->function = event->function;
	frame->position = NULL;
	frame->is_inlined = false;
	if (event->flags & EVENT_IS_NO_CALL)
		return;
	if (likely(stack->linked_count && stack->linked_count + 1 == stack->frames.count)) {
		stack->linked_count++;
		frame->sum_at_start = stack->sum;
		link_callee(costs, frame);
	} else {
		link_frames(costs, stack);
	}
	if (frame->call)
		frame->call->calls++;
	if (scale == SCALE_NONE) {
		charge(costs, stack, (struct cost){1, 0});
		stack->sum.weight++;
	}
}

/* A filter may have taken out some of the sample's frames, or added others, so they are matched in order. */
static void take_positions(struct code_costs *costs, struct code_stack *stack,
			   const struct sampled_frame *innermost)
{
	costs->sampled.count = 0;
	for (; innermost; innermost = innermost->caller)
		vector_push(&costs->sampled, innermost);
	size_t left = costs->sampled.count;
	for (size_t i = 0; i < stack->frames.count; i++) {
		struct code_frame *frame = &stack->frames.at[i];
		size_t found = left;
		while (found && costs->sampled.at[found - 1]->function != frame->function)
			found--;
		const struct sampled_frame *sampled = found ? costs->sampled.at[left = found - 1] : NULL;
		bool is_inlined = sampled && sampled->is_inlined;
		struct site *position = sampled && sampled->program
						? sites_find(&costs->sites, frame->function, sampled->program,
							     sampled->address)
						: NULL;
		if (is_inlined || frame->is_inlined)
			unlink_down_to(stack, i);
		else if (position != frame->position)
			unlink_down_to(stack, i + 1);
		frame->position = position;
		frame->is_inlined = is_inlined;
	}
}

/* Whether it is an inlined function that debug info gives from the address. One that perf script's text names
 * has no file, and there may be no debug info to find it in. */
static bool follows_from_address(const struct function *function)
{
	return function->traits & FUNCTION_IS_INLINED && function->file;
}

static ALWAYS_INLINE void take_slice(struct code_costs *costs, struct code_stack *stack,
				     const struct event *event, enum scale scale)
{
	/* --hide can leave an inlined function outermost, with no frame to lie in. */
	if (costs->settings->has_inlined && (event->depth || !costs->settings->hides_frames) &&
	    follows_from_address(function_get(costs->sites.functions, event->function)))
		return;
	if (event->kind == EVENT_ENTER)
		enter(costs, stack, event, scale);
	else
		unlink_down_to(stack, --stack->frames.count);
}

static ALWAYS_INLINE struct cost cost_of_code(const struct event *event, uint64_t weight, enum scale scale)
{
	return (struct cost){scale == SCALE_INSTRUCTIONS ? event->code->instructions : weight,
			     event->code->instructions};
}

/* For a trace, wait_weights.c puts an event's weight into a sample just before it. */
static ALWAYS_INLINE struct cost weigh_event(const struct code_costs *costs, struct code_stack *stack,
					     const struct event *event, enum scale scale)
{
	uint64_t weight = scale == SCALE_INSTRUCTIONS ? 0 : weigh(scale, event, stack->time);
	if (scale != SCALE_VALUES || !costs->settings->has_calls)
		return (struct cost){weight, event->kind == EVENT_SAMPLE};
	struct cost cost = {stack->announced};
	stack->announced = weight;
	return cost;
}

static ALWAYS_INLINE void add_events(struct code_costs *costs, struct code_stack *stack,
				     const struct event *event, const struct event *end, enum scale scale)
{
	for (; event < end; event++) {
		struct cost cost = weigh_event(costs, stack, event, scale);
		stack->time = event->time;
		if (likely(event->kind == EVENT_CODE && stack->frames.count)) {
			cost = cost_of_code(event, cost.weight, scale);
			run_range(costs, stack, event->code, cost, false);
			cost_add(&stack->sum, cost);
			continue;
		}
		if (unlikely(cost.weight) && stack->frames.count) {
			charge(costs, stack, cost);
			cost_add(&stack->sum, cost);
		}
		if (likely(event->kind <= EVENT_LEAVE))
			take_slice(costs, stack, event, scale);
		else if (event->kind == EVENT_ADDRESSES)
			take_positions(costs, stack, event->frames);
	}
}

/* For a trace whose ranges the decoder has counted itself, so that only some come as events. This adds what
 * is left: the calls, the stubs, and the time in which no instruction ran. */
static ALWAYS_INLINE void add_counted_events(struct code_costs *costs, struct code_stack *stack,
					     const struct event *event, const struct event *end,
					     enum scale scale)
{
	for (; event < end; event++) {
		if (unlikely(event->kind > EVENT_WORK && event->kind != EVENT_CODE))
			continue;
		struct cost cost = {weigh(scale, event, stack->time), weigh(SCALE_INSTRUCTIONS, event, 0)};
		stack->time = event->time;
		if (likely(stack->frames.count)) {
			if (event->kind == EVENT_CODE)
				run_range(costs, stack, event->code, cost_of_code(event, cost.weight, scale),
					  true);
			else if (unlikely(!cost.count && cost.weight))
				charge(costs, stack, cost);
			else if (scale == SCALE_TIME && costs->wants_tree && cost.weight)
				charge_tree(costs, linked_top(costs, stack), cost);
			else if (cost.count)
				linked_top(costs, stack);
			cost_add(&stack->sum, cost);
		}
		if (event->kind <= EVENT_LEAVE)
			take_slice(costs, stack, event, scale);
	}
}

static void add_part(struct code_costs *costs, struct code_stack *stack, const struct event *event,
		     const struct event *end)
{
	enum scale scale = scale_of(costs->settings);
	if (costs->settings->is_code_counted && scale == SCALE_TIME)
		add_counted_events(costs, stack, event, end, SCALE_TIME);
	else if (costs->settings->is_code_counted)
		add_counted_events(costs, stack, event, end, scale);
	else
		add_events(costs, stack, event, end, scale);
}

static void add_span(struct code_costs *costs, struct code_stack *stack, const struct event *event,
		     size_t count)
{
	while (count) {
		/* After a rename, the frames go on under another --group-by frame. */
		if (costs->wants_tree && event->time >= stack->group_changes_at) {
			unlink_down_to(stack, 0);
			stack->group_changes_at =
				group_next_change(costs->settings->grouping, stack->thread, event->time);
		}
		size_t part = costs->wants_tree ? 1 + count_while(i, count - 1,
								  event[i + 1].time < stack->group_changes_at)
						: count;
		add_part(costs, stack, event, event + part);
		event += part;
		count -= part;
	}
}

void code_costs_add(struct code_costs *costs, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		vector_extend_to(&costs->stacks, span->thread->index + 1);
		struct code_stack *stack = &costs->stacks.at[span->thread->index];
		stack->thread = span->thread;
		add_span(costs, stack, batch->events.at + span->first, span->count);
		costs->first_time = MIN(costs->first_time, batch->events.at[span->first].time);
		costs->last_time = MAX(costs->last_time, stack->time);
		if (!stack->frames.count) /* a recording can have very many threads */
			vector_free(&stack->frames);
	}
}

static int by_site(const void *left, const void *right)
{
	const struct call_cost *a = *(void *const *)left, *b = *(void *const *)right;
	return a->site != b->site ? COMPARE(a->site->number, b->site->number) : COMPARE(a->number, b->number);
}

static void add_counts(struct code_costs *costs)
{
	vector_each (count, &costs->counted) {
		enum scale scale = scale_of(costs->settings);
		struct range_cost *range = cost_of_range(costs, count->range);
		range->runs += count->runs;
		range->times_taken += count->times_taken;
		range->weight += scale == SCALE_TIME	       ? count->time
				 : scale == SCALE_INSTRUCTIONS ? count->runs * range->instructions
							       : 0;
	}
	vector_free(&costs->counted);
}

void code_costs_finish(struct code_costs *costs)
{
	add_counts(costs);
	sites_finish(&costs->sites);
	sites_finish(&costs->origins);
	site_tree_finish(&costs->tree);
	vector_each (site, &costs->sites.all)
		cost_add(&costs->whole, (*site)->cost);
	vector_sort(&costs->calls, by_site);
}
