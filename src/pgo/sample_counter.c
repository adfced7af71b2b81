#include "pgo/sample_counter.h"

static void touch(struct sample_counter *counter, struct profile *profile)
{
	vector_each (touched, &counter->touched)
		if (*touched == profile)
			return;
	if (profile)
		vector_push(&counter->touched, profile);
}

static void resolve_branches(struct sample_counter *counter, const struct sample *sample)
{
	counter->branches.count = counter->touched.count = 0;
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct resolved_branch branch = {
			address_resolver_find(counter->resolver, sample->branches[i].from),
			address_resolver_find(counter->resolver, sample->branches[i].to)};
		vector_push(&counter->branches, branch);
		touch(counter, branch.from.profile);
		touch(counter, branch.to.profile);
	}
}

static void add_steps(struct sample_counter *counter, const struct sample *sample, struct profile *profile)
{
	uint64_t next_from = OUTSIDE;
	for (size_t i = 0; i < counter->branches.count; i++) {
		uint64_t from = address_seen_from(counter->branches.at[i].from, profile);
		uint64_t to = address_seen_from(counter->branches.at[i].to, profile);
		uint64_t end = is_inside(next_from) && to <= next_from ? next_from : NOWHERE;
		next_from = from;
		if (from == OUTSIDE && to == OUTSIDE)
			continue;
		profile_add_step(profile, (struct step){from, to, end, 1});
		if (sample->branches[i].is_mispredicted)
			profile_add_mispredict(profile, from, to);
	}
}

/* False if the sample has no call stack. */
static bool add_context_sample(struct sample_counter *counter, const struct sample *sample,
			       struct profile *profile)
{
	struct context_sample *context_sample = &counter->context_sample;
	for (size_t i = 0; i < sample->chain_count; i++)
		if (sample->chain[i] < FIRST_CONTEXT_MARKER)
			context_sample_add_frame(
				context_sample,
				address_seen_from(address_resolver_find(counter->resolver, sample->chain[i]),
						  profile));
	for (size_t i = 0; sample->frame_count > 1 && i < sample->frame_count; i++)
		if (!sample->frames[i].is_inlined)
			context_sample_add_frame(
				context_sample,
				address_seen_from(
					address_resolver_find_frame(counter->resolver, &sample->frames[i]),
					profile));
	/* With --call-graph dwarf, the chain has only the kernel's part. */
	if (!context_sample->stack.count ||
	    (cursor_left(&sample->user_stack) && profile->program->kind != PROGRAM_KERNEL)) {
		context_sample->stack.count = 0;
		return false;
	}
	vector_each (branch, &counter->branches)
		context_sample_add_branch(context_sample, address_seen_from(branch->from, profile),
					  address_seen_from(branch->to, profile));
	context_samples_add(&counter->resolver->profiles->context_samples, profile, context_sample, 1);
	return true;
}

static void take_branch_stack(struct sample_counter *counter, const struct sample *sample)
{
	resolve_branches(counter, sample);
	vector_each (touched, &counter->touched) {
		struct profile *profile = *touched;
		uint64_t before = profile->step_total;
		add_steps(counter, sample, profile);
		if (counter->resolver->profiles->wants_context_samples &&
		    !add_context_sample(counter, sample, profile))
			profile->stackless_total += profile->step_total - before;
	}
}

static void take_own_branch(struct sample_counter *counter, const struct sample *sample)
{
	resolve_branches(counter, sample);
	vector_each (touched, &counter->touched) {
		uint64_t before = (*touched)->step_total;
		add_steps(counter, sample, *touched);
		(*touched)->lone_total += (*touched)->step_total - before;
	}
}

enum sample_kind sample_counter_take(struct sample_counter *counter, const struct sample *sample,
				     bool is_main_event)
{
	address_resolver_set_view(counter->resolver, sample->thread, sample->time);
	bool has_history = sample->branch_count && !sample->branches_are_calls && !sample->branch_is_own;
	counter->filtered_count += has_history && sample->branches_are_filtered;
	if (has_history && !sample->branches_are_filtered) {
		take_branch_stack(counter, sample);
		return SAMPLE_HAS_BRANCHES;
	}
	struct resolved_address resolved =
		sample->frame_count ? address_resolver_find_frame(counter->resolver, sample->frames)
				    : address_resolver_find(counter->resolver, sample->address);
	if (is_main_event && sample->branch_is_own && sample->branch_count)
		take_own_branch(counter, sample);
	if (!is_main_event || !resolved.profile)
		return SAMPLE_IS_UNUSED;
	profile_add_address(resolved.profile, resolved.address);
	return SAMPLE_IS_PLAIN;
}

void sample_counter_free(struct sample_counter *counter)
{
	vector_free(&counter->branches);
	vector_free(&counter->touched);
	context_sample_free(&counter->context_sample);
}
