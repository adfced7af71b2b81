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
}

static void see_sample(void *context, const struct sample *sample, const struct event_role *role)
{
	struct profile_pass *pass = context;
	bool is_duplicate = sample->is_group_member && !pass->plan->event;
	if (!role->is_counted || is_duplicate || sample->is_in_guest)
		return;
	enum sample_kind kind = sample_counter_take(&pass->sample_counter, sample, role->is_main);
	if (kind != SAMPLE_IS_UNUSED)
		map_put(&pass->sample_kinds, (uintptr_t)sample->thread->recording, 0)->value |= kind;
}

static void join_trace_pass(struct profile_pass *pass, struct trace_passes *trace)
{
	range_counter_init(&pass->range_counter, trace->decoder.pool->size + 1, pass->set->threads.count);
	pass->ranges = (struct range_sink){count_ranges, join_ranges, pass};
	trace->ranges = &pass->ranges;
}

bool profile_pass_begin(struct profile_pass *pass, const struct plan *plan, struct trace_passes *trace,
			struct results *results, struct error *error)
{
	const struct options *options = plan->options;
	const struct recording_set *set = plan->set;
	*pass = (struct profile_pass){
		.plan = plan, .set = set, .results = results, .is_wanted = plan->needs & NEEDS_PROFILE};
	results->profiles.wants_context_samples = plan->needs & NEEDS_CONTEXT_SAMPLES;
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
	pass->samples = (struct sample_observer){see_sample, pass};
	return true;
}

static const char *find_plain_recording(const struct profile_pass *pass)
{
	vector_each (recording, &pass->set->recordings)
		if (map_get(&pass->sample_kinds, (uintptr_t)*recording, 0) == SAMPLE_IS_PLAIN &&
		    !(*recording)->streams.count)
			return (*recording)->name;
	return NULL;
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
	pass->plain_recording = find_plain_recording(pass);
	profile_advise(pass);
	vector_each (request, &pass->plan->outputs)
		if (request->format->check_profile && !check_output(pass, request, error))
			return false;
	return true;
}

void profile_pass_free(struct profile_pass *pass)
{
	map_free(&pass->sample_kinds);
	sample_counter_free(&pass->sample_counter);
	range_counter_deinit(&pass->range_counter);
	address_resolver_free(pass->resolver);
}
