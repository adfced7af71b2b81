#include "profile/leg_sampler.h"

#include "profile/leg_counter.h"

/* Probes favour some places in a loop, which skews the turn that a window cuts. So windows are long. */
enum {
	WINDOW_RANGES = 127,  /* which lie between one more branches */
	TRAILS_WANTED = 5000, /* at one leg to a byte of trace */
	SPARSEST = 15, /* windows to a probe, so that each chunk has many; beyond that, probes are skipped */
};

struct window {
	size_t count;
	struct hop {
		const struct block *from, *to;
	} hops[WINDOW_RANGES + 1]; /* newest first */
};

struct window_queue {
	VECTOR(struct window) windows;
	size_t seen;
};

void leg_sampler_init(struct leg_sampler *sampler, struct spots *spots, const struct catalog *catalog)
{
	uint64_t size = 0;
	vector_each (recording, &catalog->recordings)
		vector_each (stream, &(*recording)->streams)
			size += stream->size;
	/* An odd period is less likely to keep step with a loop. */
	uint64_t one_in = size / TRAILS_WANTED / WINDOW_RANGES, stride = one_in / SPARSEST + 1;
	*sampler = (struct leg_sampler){
		.spots = spots,
		.period = (unsigned)(one_in / stride | 1) * WINDOW_RANGES,
		.stride = stride,
		.queues = allocate_zeroed(catalog->threads.count, sizeof *sampler->queues),
		.thread_count = catalog->threads.count};
}

void leg_sampler_deinit(struct leg_sampler *sampler)
{
	for (size_t i = 0; i < sampler->thread_count; i++)
		vector_free(&sampler->queues[i].windows);
	free(sampler->queues);
	trail_free(&sampler->trail);
}

/* The branches before `next`, as far back as control went on undisturbed. */
static void fill_window(struct window *window, const struct leg *legs, const struct leg *next)
{
	for (; next > legs && window->count < COUNT_OF(window->hops); next--) {
		const struct leg *leg = next - 1;
		if (leg_branches(leg))
			window->hops[window->count++] = (struct hop){leg->last, next->first};
		else if (leg->ending != LEG_STOPS || leg->last != next->first)
			return;
	}
}

void leg_sampler_join(struct leg_sampler *sampler, const struct thread *thread, const struct leg *legs,
		      size_t count)
{
	struct window_queue *queue = &sampler->queues[thread->index];
	if (queue->seen > queue->windows.count / 2) {
		queue->windows.count -= queue->seen;
		memmove(queue->windows.at, queue->windows.at + queue->seen,
			queue->windows.count * sizeof(struct window));
		queue->seen = 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (likely(!legs[i].is_probed))
			continue;
		vector_push(&queue->windows, (struct window){0});
		if (sampler->probe_count++ % sampler->stride == 0 && i + 1 < count)
			fill_window(&vector_last(&queue->windows), legs, &legs[i + 1]);
	}
}

static uint64_t seen_from(struct leg_sampler *sampler, const struct profile *profile,
			  const struct block *block, uint64_t address)
{
	return profiles_find(sampler->spots->profiles, block->program) == profile ? address : OUTSIDE;
}

/* Counts are scaled up to the whole trace, so that profiles made at different periods add up. */
static void add_trail(struct leg_sampler *sampler, struct profile *profile, const struct window *window,
		      const struct frames *frames)
{
	struct trail *trail = &sampler->trail;
	for (const struct hop *hop = window->hops; hop < window->hops + window->count; hop++)
		trail_add_branch(trail,
				 seen_from(sampler, profile, hop->from, block_branch_address(hop->from)),
				 seen_from(sampler, profile, hop->to, hop->to->address));

	/* llvm-profgen distrusts a stack that was taken in a prologue, so step past it. */
	const struct block *leaf = window->hops[0].to;
	bool is_in_prologue = leaf->arrival & TO_FUNCTION_START && leaf->branch_size;
	trail_add_frame(trail, seen_from(sampler, profile, leaf,
					 is_in_prologue ? block_branch_address(leaf) : leaf->address));
	for (size_t i = frames->count; i-- > 0;) {
		const struct frame *frame = &frames->at[i];
		if (!frame->return_address ||
		    frame->flags & (FRAME_IS_HANDLER | FRAME_IS_RESTORER | FRAME_ENTERED_KERNEL))
			break;
		trail_add_frame(trail,
				spot_seen_from(spots_find(sampler->spots, frame->return_address), profile));
	}
	trails_add(&sampler->spots->profiles->trails, profile, trail,
		   sampler->stride * sampler->period / WINDOW_RANGES);
}

void leg_sampler_see(struct leg_sampler *sampler, const struct thread *thread, uint64_t time,
		     const struct frames *frames)
{
	struct window_queue *queue = &sampler->queues[thread->index];
	if (queue->seen == queue->windows.count)
		return;
	const struct window *window = &queue->windows.at[queue->seen++];
	spots_set_view(sampler->spots, thread, time);
	struct profile *touched[COUNT_OF(window->hops)];
	for (size_t i = 0; i < window->count; i++) {
		touched[i] = profiles_find(sampler->spots->profiles, window->hops[i].to->program);
		size_t first = 0;
		while (touched[first] != touched[i])
			first++;
		if (touched[i] && first == i)
			add_trail(sampler, touched[i], window, frames);
	}
	if (queue->seen == queue->windows.count) { /* a recording can have very many threads */
		vector_free(&queue->windows);
		queue->seen = 0;
	}
}
