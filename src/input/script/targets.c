#include "input/script/targets.h"

static struct script_frame place_after(const struct script_branch *branch)
{
	struct script_frame place = branch->from;
	place.address += branch->flags & IS_ASYNCHRONOUS ? 0 : SHORTEST_CALL;
	place.is_at_start = false;
	return place;
}

void guess_target(struct target_guesser *guesser, struct script_branch *branch,
		  const struct script_frame *next)
{
	unsigned flags = branch->flags;
	struct script_frame resumption = guesser->resumption;
	guesser->resumption = (struct script_frame){0};
	branch->to = *next;
	if (flags & ENDS_TRACE) {
		guesser->resumption = place_after(branch);
		branch->to = (struct script_frame){0};
	} else if (flags & STARTS_TRACE) {
		branch->to = resumption.address ? resumption : *next;
	} else if (flags & IS_CALL) {
		vector_push(&guesser->callers, place_after(branch));
		branch->to.is_at_start = true;
	} else if (flags & IS_RETURN && guesser->callers.count) {
		branch->to = guesser->callers.at[--guesser->callers.count];
	} else if (!(flags & IS_RETURN)) {
		branch->to.is_at_start = next->symbol != branch->from.symbol;
	}
}

void target_guesser_reset(struct target_guesser *guesser)
{
	vector_free(&guesser->callers);
	*guesser = (struct target_guesser){0};
}
