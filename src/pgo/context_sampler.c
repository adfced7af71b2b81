#include "pgo/context_sampler.h"

#include "pgo/range_counter.h"

enum { EXTRA_SAMPLE_BRANCHES = 32, MOST_HOPS_UNDONE = 6 };

struct branch_window {
	size_t count;
	uint64_t instructions; /* between its oldest branch and its newest */
	enum { WINDOW_IS_FULL, WINDOW_SPANS_PERIOD, WINDOW_IS_CUT } end;
	struct hop {
		const struct block *from, *to;
	} hops[CONTEXT_SAMPLE_BRANCHES]; /* newest first */
};

/* Goes back as far as control went on undisturbed, but no further than the sample before. */
static void fill_window(struct branch_window *window, const struct trace_sample *sample, uint64_t period)
{
	size_t most = sample->is_extra ? EXTRA_SAMPLE_BRANCHES : CONTEXT_SAMPLE_BRANCHES;
	uint64_t instructions = 0, to_sample = sample->into_range;
	window->count = window->instructions = 0;
	window->end = WINDOW_IS_CUT;
	for (size_t i = 1; i < sample->ranges.count; i++) {
		const struct branch_range *range = &sample->ranges.at[i];
		if (range_ends_in_branch(range)) {
			window->hops[window->count++] = (struct hop){range->last, range[-1].first};
			window->instructions = instructions;
			bool spans_period = to_sample >= period && !sample->is_extra;
			if (spans_period || window->count == most) {
				window->end = spans_period ? WINDOW_SPANS_PERIOD : WINDOW_IS_FULL;
				return;
			}
		} else if (range->ending != RANGE_STOPS || range->last != range[-1].first) {
			return;
		}
		instructions += window->count ? range->instructions : 0;
		to_sample += range->instructions;
	}
}

/* A window stands for all the instructions of a period. So code with long blocks does not gain from being
 * sampled more often, and profiles that were made at different periods add up. A window that a gap has cut
 * short is weighed as a whole one, or the code after the gap would count many times. */
static uint64_t count_of(struct context_sampler *sampler, const struct branch_window *window)
{
	double period = (double)sampler->period, covered = (double)window->instructions;
	if (window->end == WINDOW_SPANS_PERIOD) /* then each range is in just one window */
		return 1;
	if (window->end == WINDOW_IS_CUT)
		covered = MIN(covered * (CONTEXT_SAMPLE_BRANCHES - 1) / (double)(window->count - 1), period);
	sampler->owed += period / MAX(covered, 1);
	uint64_t count = (uint64_t)sampler->owed;
	sampler->owed -= (double)count;
	return count;
}

static uint64_t seen_from(struct context_sampler *sampler, const struct profile *profile,
			  const struct block *block, uint64_t address)
{
	return profiles_find(sampler->resolver->profiles, block->program) == profile ? address : OUTSIDE;
}

/* llvm-profgen drops a sample whose stack was taken in a prologue or an epilogue. */
static bool is_edge_of_function(const struct block *block)
{
	return block->arrival & TO_FUNCTION_START ||
	       (block->kind == BLOCK_RETURN && block->instructions <= 2);
}

/* What the call stack was a few branches before the sample. */
struct earlier_stack {
	size_t hop_count;			       /* that were undone */
	size_t frame_count;			       /* of the sample's own stack that were there already */
	const struct block *returns[MOST_HOPS_UNDONE]; /* into the frames on top of those, outermost first */
	size_t return_count;
};

static struct earlier_stack step_back(const struct branch_window *window, const struct frames *frames)
{
	struct earlier_stack stack = {.frame_count = frames->count};
	for (; stack.hop_count < MIN(MOST_HOPS_UNDONE, window->count - 2); stack.hop_count++) {
		const struct hop *hop = &window->hops[stack.hop_count];
		bool is_call = hop->from->kind == BLOCK_CALL || hop->from->kind == BLOCK_INDIRECT_CALL;
		if (!is_edge_of_function(hop->to))
			break;
		if (hop->from->kind == BLOCK_RETURN)
			stack.returns[stack.return_count++] = hop->to;
		else if (is_call && stack.return_count)
			stack.return_count--;
		else if (is_call && stack.frame_count)
			stack.frame_count--;
	}
	return stack;
}

static void add_to_profile(struct context_sampler *sampler, struct profile *profile,
			   const struct branch_window *window, const struct frames *frames, uint64_t count)
{
	struct context_sample *context_sample = &sampler->context_sample;
	struct earlier_stack stack = step_back(window, frames);
	const struct hop *newest = &window->hops[stack.hop_count];
	for (const struct hop *hop = newest; hop < window->hops + window->count; hop++)
		context_sample_add_branch(
			context_sample,
			seen_from(sampler, profile, hop->from, block_branch_address(hop->from)),
			seen_from(sampler, profile, hop->to, hop->to->address));

	context_sample_add_frame(context_sample,
				 seen_from(sampler, profile, newest->to, newest->to->address));
	for (size_t i = stack.return_count; i-- > 0;)
		context_sample_add_frame(context_sample, seen_from(sampler, profile, stack.returns[i],
								   stack.returns[i]->address));
	for (size_t i = stack.frame_count; i-- > 0;) {
		const struct frame *frame = &frames->at[i];
		if (!frame->return_address ||
		    frame->flags & (FRAME_IS_HANDLER | FRAME_IS_RESTORER | FRAME_ENTERED_KERNEL))
			break;
		context_sample_add_frame(
			context_sample,
			address_seen_from(address_resolver_find(sampler->resolver, frame->return_address),
					  profile));
	}
	context_samples_add(&sampler->resolver->profiles->context_samples, profile, context_sample, count);
}

void context_sampler_add(struct context_sampler *sampler, const struct trace_sample *sample,
			 const struct frames *frames)
{
	struct branch_window window;
	fill_window(&window, sample, sampler->period);
	uint64_t count = window.count < 2 ? 0 : sample->is_extra ? 1 : count_of(sampler, &window);
	if (!count)
		return;
	address_resolver_set_view(sampler->resolver, sample->thread, sample->time);
	struct profile *touched[COUNT_OF(window.hops)];
	for (size_t i = 0; i < window.count; i++) {
		touched[i] = profiles_find(sampler->resolver->profiles, window.hops[i].to->program);
		size_t first = 0;
		while (touched[first] != touched[i])
			first++;
		if (touched[i] && first == i)
			add_to_profile(sampler, touched[i], &window, frames, count);
	}
}

void context_sampler_free(struct context_sampler *sampler)
{
	context_sample_free(&sampler->context_sample);
}
