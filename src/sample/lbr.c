#include "sample/lbr.h"

#include "recording/thread.h"

enum { LARGEST_RING = 32, MOST_STITCHED_CALLS = 4096 };

struct lbr_memory {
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
static size_t find_joint(const struct lbr_memory *memory, const struct sample *sample)
{
	uint64_t capacity = sample->branch_capacity;
	if (sample->branch_index >= capacity || memory->index >= capacity || sample->branch_count > capacity)
		return memory->calls.count;
	uint64_t slot = (sample->branch_index + capacity - (sample->branch_count - 1)) % capacity;
	size_t joint = (memory->index + capacity - slot) % capacity;
	bool fits = joint < memory->calls.count &&
		    are_equal(&memory->calls.at[joint], &sample->branches[sample->branch_count - 1]);
	return fits ? joint : memory->calls.count;
}

struct lbr_calls lbr_stitch(struct lbr_stitcher *stitcher, const struct sample *sample)
{
	vector_extend_to(&stitcher->by_thread, sample->thread->index + 1);
	struct lbr_memory *memory = &stitcher->by_thread.at[sample->thread->index];
	size_t joint = find_joint(memory, sample), count = sample->branch_count;
	size_t outer_count = joint < memory->calls.count ? memory->calls.count - joint - 1 : 0;
	if (joint == memory->calls.count)
		memory->is_cut = lbr_as_recorded(sample).is_cut;
	if (outer_count > MOST_STITCHED_CALLS) {
		outer_count = MOST_STITCHED_CALLS;
		memory->is_cut = true;
	}

	vector_reserve(&memory->calls, count);
	if (outer_count)
		memmove(memory->calls.at + count, memory->calls.at + joint + 1,
			outer_count * sizeof(struct branch));
	memcpy(memory->calls.at, sample->branches, count * sizeof(struct branch));
	memory->calls.count = count + outer_count;
	memory->index = sample->branch_index;
	return (struct lbr_calls){memory->calls.at, memory->calls.count, memory->is_cut};
}

void lbr_stitcher_free(struct lbr_stitcher *stitcher)
{
	vector_each (memory, &stitcher->by_thread)
		vector_free(&memory->calls);
	vector_free(&stitcher->by_thread);
}
