#include "stack/usual_depths.h"

enum { SLOTS = 64, TRANSFERS_HASHED = 16, ENOUGH_VOTES = 2, MOST_VOTES = 8, VOTES_AGAINST = 4 };

struct usual_depth {
	uint64_t hash;
	size_t index; /* of the lowest frame */
	int votes;
};

static struct low_point low_point_of(const struct lookahead *lookahead)
{
	struct low_point point = {.returns = lookahead->returns.count};
	const struct transfer *at = lookahead->last_return;
	for (size_t count = 0; point.returns && count < TRANSFERS_HASHED; at++) {
		if (at == lookahead->upcoming.next)
			return (struct low_point){0};
		if (at->kind == TRANSFER_CALL || at->kind == TRANSFER_RETURN) {
			point.hash = hash_pair(point.hash, at->address);
			count++;
		}
	}
	return point;
}

void usual_depths_expect(struct usual_depths *depths, const struct lookahead *lookahead)
{
	depths->next = low_point_of(lookahead);
}

/* Whether such a frame ended within the gap, so that more of them may have. */
static bool leaves_like_frame(const struct transfers *fill, const struct frame *frame)
{
	vector_each (transfer, fill)
		if (transfer->kind == TRANSFER_STACK_LOAD ||
		    (transfer->kind == TRANSFER_RETURN && transfer->address == frame->return_address))
			return true;
	return false;
}

void usual_depths_correct(const struct usual_depths *depths, struct call_stack *stack,
			  const struct transfers *fill)
{
	const struct frames *frames = &stack->frames;
	struct low_point point = depths->next;
	if (!depths->at || !point.returns || point.returns >= frames->count || frames->is_unanchored)
		return;
	const struct usual_depth *usual = &depths->at[point.hash % SLOTS];
	size_t index = frames->count - 1 - point.returns;
	if (usual->hash != point.hash || usual->votes < ENOUGH_VOTES || usual->index >= index)
		return;
	const struct frame *guessed = &frames->at[index], *likelier = &frames->at[usual->index];
	if (guessed->function == likelier->function && likelier->flags & ~guessed->flags & FRAME_WAS_LOWEST &&
	    leaves_like_frame(fill, guessed))
		call_stack_unwind(stack, frames->count - (index - usual->index), true);
}

void usual_depths_learn(struct usual_depths *depths, struct frames *frames)
{
	struct low_point point = depths->next;
	if (!point.returns || point.returns >= frames->count || frames->is_unanchored)
		return;
	if (!depths->at)
		depths->at = allocate_zeroed(SLOTS, sizeof *depths->at);
	struct usual_depth *usual = &depths->at[point.hash % SLOTS];
	size_t index = frames->count - 1 - point.returns;
	frames->at[index].flags |= FRAME_WAS_LOWEST;
	if (usual->hash == point.hash && usual->index == index)
		usual->votes = MIN(usual->votes + 1, MOST_VOTES);
	else if ((usual->votes -= usual->hash == point.hash ? VOTES_AGAINST : 1) <= 0)
		*usual = (struct usual_depth){point.hash, index, 1};
}

void usual_depths_free(struct usual_depths *depths)
{
	free(depths->at);
	depths->at = NULL;
}
