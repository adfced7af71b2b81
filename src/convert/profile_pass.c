#include "convert/profile_pass.h"

#include "convert/profile_advice.h"
#include "pgo/choice.h"

static void count_ranges(void *context, size_t worker, const struct thread *thread UNUSED,
			 const struct branch_range *ranges, size_t count)
{
	struct profile_pass *pass = context;
	range_counter_count(&pass->range_counter, worker, ranges, count);
}

static void join_ranges(void *context, const struct thread *thread, const struct branch_range *ranges,
			size_t count)
{
	struct profile_pass *pass = context;
	range_counter_join(&pass->range_counter, thread, ranges, count);
	if (pass->ranges.probe_period)
		range_sampler_join(&pass->range_sampler, thread, ranges, count);
}

static void see_stack(void *context, const struct thread *thread, uint64_t time, const struct frames *frames)
{
	range_sampler_see(context, thread, time, frames);
}

static void join_trace_pass(struct profile_pass *pass, struct trace_passes *trace)
{
	range_counter_init(&pass->range_counter, trace->decoder.pool->size + 1, pass->set->threads.count);
	pass->ranges = (struct range_sink){count_ranges, join_ranges, pass, 0};
	trace->ranges = &pass->ranges;
	if (pass->results->profiles.wants_context_samples) {
		range_sampler_init(&pass->range_sampler, pass->resolver, pass->set);
		pass->ranges.probe_period = pass->range_sampler.period;
		trace->probes = (struct probe_sink){see_stack, &pass->range_sampler};
	}
}

bool profile_pass_begin(struct profile_pass *pass, const struct plan *plan, struct trace_passes *trace,
			struct results *results, struct error *error)
{
	const struct options *options = plan->options;
	const struct recording_set *set = plan->set;
	*pass = (struct profile_pass){.plan = plan,
				      .set = set,
				      .results = results,
				      .is_wanted = plan->needs & NEEDS_PROFILE,
				      .is_alone = !recording_set_has_trace(set)};
	results->profiles.wants_context_samples = plan->needs & NEEDS_CONTEXT_SAMPLES;
	vector_each (request, &plan->outputs)
		pass->is_alone &= !!(request->format->needs & NEEDS_PROFILE);
	pass->is_alone &= pass->is_wanted && !options->gates.baseline && !options->call_filter.globs.count;
	if (!pass->is_wanted)
		return true;

	vector_each (recording, &set->recordings)
		if ((*recording)->source.read_transfers)
			return fail(
				error,
				"%s: a compiler profile needs every branch, which a trace read from text does not give; "
				"convert the perf.data that the text came from",
				(*recording)->name);
	vector_each (path, &options->profile_for)
		if (!profiles_add_target(&pass->results->profiles, *path, error))
			return false;
	pass->sample_counter.resolver = pass->resolver =
		address_resolver_new(&pass->results->profiles, set->programs);
	join_trace_pass(pass, trace);
	pass->roles = events_cast(set, plan->event, error);
	return pass->roles;
}

static void count_sample(struct profile_pass *pass, const struct sample *sample)
{
	struct stats *stats = &pass->results->stats;
	vector_extend_to(&stats->samples, sample->event + 1);
	stats->samples.at[sample->event] += !sample->is_group_member;
	map_put(&pass->threads_seen, sample->thread->index, 0)->value = true;
	if (!pass->roles[sample->event].is_main || sample->frame_count)
		return;
	const struct mapping *mapping = thread_mapping(sample->thread, sample->time, sample->address);
	function_id function = mapping ? program_function(mapping->program,
							  mapping_program_address(mapping, sample->address))
				       : FUNCTION_UNKNOWN;
	vector_extend_to(&stats->weights, function + 1);
	stats->weights.at[function] += MAX(sample->period, 1);
}

static bool take_sample(void *context, const struct sample *sample)
{
	struct profile_pass *pass = context;
	const struct selection *selection = &pass->plan->selection;
	const struct event_role *role = &pass->roles[sample->event];
	if (!role->is_counted || !selection_has_moment(selection, sample->thread, sample->time) ||
	    !selection_has_cpu(selection, sample->cpu))
		return true;
	if (pass->is_alone)
		count_sample(pass, sample);
	bool is_duplicate = sample->is_group_member && !pass->plan->event;
	if (!is_duplicate && !sample->is_in_guest)
		sample_counter_take(&pass->sample_counter, sample, role->is_main);
	return true;
}

static void ignore_order(void *context UNUSED, uint64_t time UNUSED)
{
}

bool profile_pass_read_samples(struct profile_pass *pass, const struct progress_display *display,
			       struct error *error)
{
	if (!pass->is_wanted)
		return true;
	struct progress progress = progress_begin(display, "Counting branches");
	const struct sample_counter *counter = &pass->sample_counter;
	vector_each (recording, &pass->set->recordings) {
		const struct source *source = &(*recording)->source;
		uint64_t stacks_before = counter->branch_stack_count,
			 addresses_before = counter->address_count;
		if (source->read_samples &&
		    !source->read_samples(source->reader,
					  (struct sample_sink){take_sample, ignore_order, pass}, &progress,
					  error))
			break;
		if (counter->branch_stack_count == stacks_before &&
		    counter->address_count > addresses_before && !(*recording)->streams.count)
			pass->plain_recording = (*recording)->name;
	}
	progress_end(display);
	return !error_is_set(error);
}

static bool choose(struct profile_pass *pass, struct error *error)
{
	vector_each (target, &pass->results->profiles.targets) {
		if (!target_check(target, pass->set->programs, error))
			return false;
		vector_push(&pass->results->chosen_profiles, target->profile);
	}
	if (pass->results->chosen_profiles.count)
		return true;
	const struct profile *obvious = profiles_choose(&pass->results->profiles, error);
	vector_push(&pass->results->chosen_profiles, obvious);
	return obvious;
}

static bool check_output(const struct profile_pass *pass, const struct output_request *request,
			 struct error *error)
{
	struct profile_output output = {pass->results->chosen_profiles.at[request->program],
					&pass->plan->settings, request->path};
	return request->format->check_profile(output, pass->set->warnings, error);
}

bool profile_pass_finish(struct profile_pass *pass, struct error *error)
{
	if (!pass->is_wanted)
		return true;
	range_counter_finish(&pass->range_counter, pass->set->programs, &pass->results->profiles);
	if (!choose(pass, error))
		return false;
	vector_each (profile, &pass->results->chosen_profiles)
		if (!profile_check(*profile, &pass->results->stats, error))
			return false;
	profile_advise(pass);
	vector_each (request, &pass->plan->outputs)
		if (request->format->check_profile && !check_output(pass, request, error))
			return false;
	return true;
}

void profile_pass_free(struct profile_pass *pass)
{
	free(pass->roles);
	map_free(&pass->threads_seen);
	sample_counter_free(&pass->sample_counter);
	range_sampler_deinit(&pass->range_sampler);
	range_counter_deinit(&pass->range_counter);
	address_resolver_free(pass->resolver);
}
