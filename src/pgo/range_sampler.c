#include "pgo/range_sampler.h"

#include "pgo/range_counter.h"

/* A window is the last branches before a probe. Probes fall more often on some places in a loop than on
 * others, which skews the counts of the iteration at the edge of a window. Long windows keep that error
 * small. */
enum {
	WINDOW_RANGES = 127,	       /* between 128 branches */
	CONTEXT_SAMPLES_WANTED = 5000, /* if a byte of trace holds one branch range */
	SPARSEST = 15, /* the most windows between probes, so that every chunk has many probes */
};

struct branch_window {
	size_t count;
	struct taken_branch {
		const struct block *from, *to;
	} branches[WINDOW_RANGES + 1]; /* newest first */
};

struct window_queue {
	VECTOR(struct branch_window) windows;
	size_t seen;
};

void range_sampler_init(struct range_sampler *sampler, struct address_resolver *resolver,
			const struct recording_set *set)
{
	uint64_t size = 0;
	vector_each (recording, &set->recordings)
		vector_each (stream, &(*recording)->streams)
			size += stream->size;
	/* An odd period is less likely to keep step with a loop. */
	uint64_t one_in = size / CONTEXT_SAMPLES_WANTED / WINDOW_RANGES, stride = one_in / SPARSEST + 1;
	*sampler =
		(struct range_sampler){.resolver = resolver,
				       .period = (unsigned)(one_in / stride | 1) * WINDOW_RANGES,
				       .stride = stride,
				       .queues = allocate_zeroed(set->threads.count, sizeof *sampler->queues),
				       .thread_count = set->threads.count};
}

void range_sampler_deinit(struct range_sampler *sampler)
{
	for (size_t i = 0; i < sampler->thread_count; i++)
		vector_free(&sampler->queues[i].windows);
	free(sampler->queues);
	context_sample_free(&sampler->context_sample);
}

/* Collects the branches before `next`, back to the last interrupt, system call or gap. */
static void fill_window(struct branch_window *window, const struct branch_range *ranges,
			const struct branch_range *next)
{
	for (; next > ranges && window->count < COUNT_OF(window->branches); next--) {
		const struct branch_range *range = next - 1;
		if (range_ends_in_branch(range))
			window->branches[window->count++] = (struct taken_branch){range->last, next->first};
		else if (range->ending != RANGE_STOPS || range->last != next->first)
			return;
	}
}

void range_sampler_join(struct range_sampler *sampler, const struct thread *thread,
			const struct branch_range *ranges, size_t count)
{
	struct window_queue *queue = &sampler->queues[thread->index];
	if (queue->seen > queue->windows.count / 2) {
		queue->windows.count -= queue->seen;
		memmove(queue->windows.at, queue->windows.at + queue->seen,
			queue->windows.count * sizeof(struct branch_window));
		queue->seen = 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (likely(!ranges[i].is_probed))
			continue;
		vector_push(&queue->windows, (struct branch_window){0});
		if (sampler->probe_count++ % sampler->stride == 0 && i + 1 < count)
			fill_window(&vector_last(&queue->windows), ranges, &ranges[i + 1]);
	}
}

static uint64_t seen_from(struct range_sampler *sampler, const struct profile *profile,
			  const struct block *block, uint64_t address)
{
	return profiles_find(sampler->resolver->profiles, block->program) == profile ? address : OUTSIDE;
}

/* Counts are scaled up to the whole trace, so that profiles made at different periods add up. */
static void add_context_sample(struct range_sampler *sampler, struct profile *profile,
			       const struct branch_window *window, const struct frames *frames)
{
	struct context_sample *context_sample = &sampler->context_sample;
	for (const struct taken_branch *branch = window->branches; branch < window->branches + window->count;
	     branch++)
		context_sample_add_branch(
			context_sample,
			seen_from(sampler, profile, branch->from, block_branch_address(branch->from)),
			seen_from(sampler, profile, branch->to, branch->to->address));

	/* llvm-profgen distrusts a stack that was taken in a prologue, so step past it. */
	const struct block *leaf = window->branches[0].to;
	bool is_in_prologue = leaf->arrival & TO_FUNCTION_START && leaf->branch_size;
	context_sample_add_frame(context_sample,
				 seen_from(sampler, profile, leaf,
					   is_in_prologue ? block_branch_address(leaf) : leaf->address));
	for (size_t i = frames->count; i-- > 0;) {
		const struct frame *frame = &frames->at[i];
		if (!frame->return_address ||
		    frame->flags & (FRAME_IS_HANDLER | FRAME_IS_RESTORER | FRAME_ENTERED_KERNEL))
			break;
		context_sample_add_frame(
			context_sample,
			address_seen_from(address_resolver_find(sampler->resolver, frame->return_address),
					  profile));
	}
	context_samples_add(&sampler->resolver->profiles->context_samples, profile, context_sample,
			    sampler->stride * sampler->period / WINDOW_RANGES);
}

void range_sampler_see(struct range_sampler *sampler, const struct thread *thread, uint64_t time,
		       const struct frames *frames)
{
	struct window_queue *queue = &sampler->queues[thread->index];
	if (queue->seen == queue->windows.count)
		return;
	const struct branch_window *window = &queue->windows.at[queue->seen++];
	address_resolver_set_view(sampler->resolver, thread, time);
	struct profile *touched[COUNT_OF(window->branches)];
	for (size_t i = 0; i < window->count; i++) {
		touched[i] = profiles_find(sampler->resolver->profiles, window->branches[i].to->program);
		size_t first = 0;
		while (touched[first] != touched[i])
			first++;
		if (touched[i] && first == i)
			add_context_sample(sampler, touched[i], window, frames);
	}
	if (queue->seen == queue->windows.count) { /* a recording can have very many threads */
		vector_free(&queue->windows);
		queue->seen = 0;
	}
}
