#include "sample/lbr.h"

#include "recording/thread.h"

enum { LARGEST_RING = 32, MOST_STITCHED_CALLS = 4096 };

struct lbr_history {
	VECTOR(struct branch) calls; /* innermost first */
	uint64_t index;		     /* in the ring, of the innermost */
	bool is_cut;
};

struct lbr_calls lbr_as_recorded(const struct sample *sample)
{
	size_t capacity = sample->branch_capacity ? sample->branch_capacity : LARGEST_RING;
	return (struct lbr_calls){sample->branches, sample->branch_count, sample->branch_count >= capacity};
}

static bool are_equal(const struct branch *a, const struct branch *b)
{
	return a->from == b->from && a->to == b->to;
}

/* Where the sample's outermost call is among the remembered ones, or their count. It has to be the same
 * call in the same slot of the ring. */
static size_t find_overlap(const struct lbr_history *history, const struct sample *sample)
{
	uint64_t capacity = sample->branch_capacity;
	if (sample->branch_index >= capacity || history->index >= capacity || sample->branch_count > capacity)
		return history->calls.count;
	uint64_t slot = (sample->branch_index + capacity - (sample->branch_count - 1)) % capacity;
	size_t overlap = (history->index + capacity - slot) % capacity;
	bool fits = overlap < history->calls.count &&
		    are_equal(&history->calls.at[overlap], &sample->branches[sample->branch_count - 1]);
	return fits ? overlap : history->calls.count;
}

struct lbr_calls lbr_stitch(struct lbr_stitcher *stitcher, const struct sample *sample)
{
	vector_extend_to(&stitcher->by_thread, sample->thread->index + 1);
	struct lbr_history *history = &stitcher->by_thread.at[sample->thread->index];
	size_t overlap = find_overlap(history, sample), count = sample->branch_count;
	size_t outer_count = overlap < history->calls.count ? history->calls.count - overlap - 1 : 0;
	if (overlap == history->calls.count)
		history->is_cut = lbr_as_recorded(sample).is_cut;
	if (outer_count > MOST_STITCHED_CALLS) {
		outer_count = MOST_STITCHED_CALLS;
		history->is_cut = true;
	}

	vector_reserve(&history->calls, count);
	if (outer_count)
		memmove(history->calls.at + count, history->calls.at + overlap + 1,
			outer_count * sizeof(struct branch));
	memcpy(history->calls.at, sample->branches, count * sizeof(struct branch));
	history->calls.count = count + outer_count;
	history->index = sample->branch_index;
	return (struct lbr_calls){history->calls.at, history->calls.count, history->is_cut};
}

void lbr_stitcher_free(struct lbr_stitcher *stitcher)
{
	vector_each (history, &stitcher->by_thread)
		vector_free(&history->calls);
	vector_free(&stitcher->by_thread);
}
