#include "stack/hypotheses.h"

enum { MOST_HYPOTHESES = 8 };

/* An unanchored stack replaces an earlier one with the same outermost function, so that a burst of gaps does
 * not push out all others. */
void hypotheses_add(struct hypotheses *hypotheses, const struct frames *frames)
{
	if (!frames->is_unanchored)
		hypotheses_free(hypotheses);
	size_t first = MIN(hypotheses->count, 1), outdated = first;
	while (outdated < MIN(hypotheses->count, MOST_HYPOTHESES - 1) &&
	       outermost_known(&hypotheses->at[outdated])->function != outermost_known(frames)->function)
		outdated++;
	vector_extend_to(hypotheses, outdated + 1);
	struct frames copy = hypotheses->at[outdated];
	frames_copy(&copy, frames);
	memmove(hypotheses->at + first + 1, hypotheses->at + first, (outdated - first) * sizeof copy);
	hypotheses->at[first] = copy;
}

void hypotheses_free(struct hypotheses *hypotheses)
{
	vector_each (frames, hypotheses)
		vector_free(frames);
	vector_free(hypotheses);
}
