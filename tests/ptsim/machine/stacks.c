#include "stacks.h"

#include "../results.h"

enum { RED_ZONE = 128 };

uint32_t stack_node(const machine_stack *stack, const char *function)
{
	return tree_child(stack->count ? stack->at[stack->count - 1].node : stack->root, function);
}

static struct machine_frame *push(machine_stack *stack, const char *caller, int cause, uint64_t stack_pointer)
{
	struct machine_frame frame = {caller, stack_node(stack, caller), cause, stack_pointer};
	APPEND(*stack, frame);
	return &stack->at[stack->count - 1];
}

static bool are_on_one_stack(uint64_t a, uint64_t b)
{
	return is_kernel(a | b) ? (a - 1) / KERNEL_STACK_SIZE == (b - 1) / KERNEL_STACK_SIZE : true;
}

static void drop_finished_frames(machine_stack *stack, uint64_t stack_pointer)
{
	for (; stack->count; stack->count--) {
		const struct machine_frame *top = &stack->at[stack->count - 1];
		if (top->cause == BY_ENTRY || !are_on_one_stack(top->stack_pointer, stack_pointer) ||
		    stack_pointer < top->stack_pointer)
			return;
	}
}

static const struct machine_frame *innermost_entry(const machine_stack *stack)
{
	for (size_t i = stack->count; i--;)
		if (stack->at[i].cause == BY_ENTRY)
			return &stack->at[i];
	return NULL;
}

static void return_to_user(machine_stack *stack, const struct machine_step *step, const char *to)
{
	const struct machine_frame *entry = innermost_entry(stack);
	if (stack->starts_afresh) {
		*stack = (machine_stack){stack->at, 0, stack->capacity, TREE_ROOT};
	} else if (!entry) { /* it was in the kernel when the log began */
		stack->count = 0;
		stack->root = tree_name_root(stack->root, to);
	} else if (step->stack_pointer + RED_ZONE < entry->stack_pointer &&
		   step->to != entry->return_address) {
		stack->count = entry - stack->at + 1;
		stack->at[stack->count - 1].cause = BY_SIGNAL;
	} else {
		stack->count = entry - stack->at;
	}
}

/* The kernel also uses iret to serialize, and goes on where it is. A breakpoint's handler may emulate a call.
 */
static void return_to_kernel(machine_stack *stack, const struct machine_step *step, const char *to)
{
	const struct machine_frame *entry = innermost_entry(stack);
	if (!stack->count && stack->has_unknown_callers) {
		stack->root = tree_name_root(stack->root, to);
	} else if (entry && step->stack_pointer == entry->stack_pointer) {
		stack->count = entry - stack->at;
	} else if (entry && step->stack_pointer + 8 == entry->stack_pointer) {
		stack->count = entry - stack->at + 1;
		stack->at[stack->count - 1].cause = BY_CALL;
	}
}

void stack_follow(machine_stack *stack, const struct machine_step *step, uint64_t end, const char *from,
		  const char *to, bool is_to_start)
{
	bool is_call = step->branch == BR_CALL || step->branch == BR_ICALL;
	if (is_call &&
	    (from != to || is_to_start)) /* others fill the return predictor, or are a retpoline's */
		push(stack, from, BY_CALL, step->stack_pointer + 8)->return_address = end;
	else if (step->branch == BR_SYSCALL)
		push(stack, from, BY_ENTRY, step->stack_pointer)->return_address = end;
	else if (step->branch == BR_FAR_RETURN && is_kernel(step->to))
		return_to_kernel(stack, step, to);
	else if (step->branch == BR_FAR_RETURN)
		return_to_user(stack, step, to);
	else if (step->branch == BR_RET && stack->count &&
		 stack->at[stack->count - 1].return_address == step->to)
		stack->count--; /* entry code moves its return address down the stack */
	else if (step->branch == BR_RET && !stack->count && stack->has_unknown_callers && !is_to_start)
		stack->root = tree_name_root(stack->root, to);
	drop_finished_frames(stack, step->stack_pointer);
	if (step->handler)
		push(stack, to, BY_ENTRY, step->stack_pointer);
}

void stack_exec(machine_stack *stack)
{
	machine_stack kept = {.starts_afresh = true};
	for (const struct machine_frame *frame = innermost_entry(stack) + 1; frame < stack->at + stack->count;
	     frame++)
		push(&kept, frame->caller, frame->cause, frame->stack_pointer);
	free(stack->at);
	*stack = kept;
}

machine_stack stack_for_child(const machine_stack *parent, bool is_thread)
{
	const struct machine_frame *entry = innermost_entry(parent);
	if (is_thread || !entry)
		return (machine_stack){.starts_afresh = true};
	machine_stack child = {.root = parent->root};
	for (const struct machine_frame *frame = parent->at; frame <= entry; frame++)
		APPEND(child, *frame);
	return child;
}
