#include "pgo/sample_maker.h"

#include "pgo/range_counter.h"

#include <linux/perf_event.h>

/* As in perf, a branch from or to code that is not traced has this address at that end. */
enum { UNTRACED };

/* The address from which control left the range. */
static uint64_t source_of(const struct branch_range *range)
{
	const struct block *last = range->last;
	if (range->ending == RANGE_ENDS_IN_BRANCH || range->exit == RANGE_EXITS_BY_BRANCH)
		return block_branch_address(last) + range->bias;
	unsigned back =
		range->exit == RANGE_EXITS_BY_SYSCALL ? arch_get(last->architecture)->syscall_size : 0;
	return last->address + range->bias - back;
}

static void add_branch(struct sample_maker *maker, uint64_t from, uint64_t to)
{
	if (maker->branches.count < maker->most_branches)
		vector_push(&maker->branches, (struct branch){.from = from, .to = to});
}

static void make_branch_stack(struct sample_maker *maker, const struct sampled_ranges *ranges)
{
	maker->branches.count = 0;
	vector_each (range, ranges) {
		const struct branch_range *earlier = range < &vector_last(ranges) ? range + 1 : NULL;
		uint64_t target = range->first->address + range->bias;
		bool is_traced = earlier && (earlier->ending == RANGE_ENDS_IN_BRANCH ||
					     (earlier->exit == RANGE_IS_INTERRUPTED &&
					      earlier->last != range->first && is_kernel_address(target)));
		add_branch(maker, is_traced ? source_of(earlier) : UNTRACED, target);
		if (earlier && !is_traced)
			add_branch(maker, source_of(earlier), UNTRACED);
	}
}

static void make_chain(struct sample_maker *maker, uint64_t address, const struct frames *frames)
{
	maker->chain.count = 0;
	uint64_t context = 0;
	size_t left = frames->count;
	for (size_t depth = 0; address && depth < maker->most_frames; depth++) {
		uint64_t own = is_kernel_address(address) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		if (own != context)
			vector_push(&maker->chain, context = own);
		vector_push(&maker->chain, address);
		address = left ? frames->at[--left].return_address : 0;
		if (left && is_system_call_slice(&frames->at[left - 1], &frames->at[left]))
			left--;
	}
}

struct sample sample_maker_make(struct sample_maker *maker, const struct trace_sample *sample,
				const struct frames *frames)
{
	make_branch_stack(maker, &sample->ranges);
	make_chain(maker, sample->address, frames);
	return (struct sample){.time = sample->time,
			       .thread = sample->thread,
			       .cpu = sample->cpu,
			       .period = maker->period,
			       .is_in_kernel = is_kernel_address(sample->address),
			       .address = sample->address,
			       .chain = maker->chain.at,
			       .chain_count = maker->chain.count,
			       .branches = maker->branches.at,
			       .branch_count = maker->branches.count};
}

void sample_maker_free(struct sample_maker *maker)
{
	vector_free(&maker->branches);
	vector_free(&maker->chain);
}
