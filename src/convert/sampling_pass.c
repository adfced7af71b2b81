#include "convert/sampling_pass.h"

static bool deliver(void *context, const struct chunk *chunk, const struct segment *segment,
		    const struct transfer *transfers, struct transfer_sink sink)
{
	return trace_sampler_deliver(context, chunk, segment, transfers, sink);
}

static void see_stack(void *context, const struct transfer *probe, const struct tracker *tracker)
{
	const struct frames *frames = &tracker->stack.frames;
	struct sampling_pass *pass = context;
	const struct trace_sample *taken = trace_sampler_take(pass->sampler, probe->address);
	if (pass->plan->needs & NEEDS_CONTEXT_SAMPLES)
		context_sampler_add(&pass->contexts, taken, frames);
	if (!(pass->plan->needs & NEEDS_TRACE_SAMPLES) || taken->is_extra ||
	    (pass->calls.is_kept && !pass->calls.is_kept(pass->calls.context, taken->thread)))
		return;
	struct sample sample = sample_maker_make(&pass->maker, taken, frames);
	outputs_take_sample(pass->outputs, &sample);
	pass->written_count++;
}

void sampling_pass_begin(struct sampling_pass *pass, const struct plan *plan, struct trace_passes *trace,
			 struct outputs *outputs, struct address_resolver *resolver, struct call_test calls)
{
	const struct output_settings *settings = &plan->settings;
	bool wants_contexts = plan->needs & NEEDS_CONTEXT_SAMPLES,
	     wants_samples = plan->needs & NEEDS_TRACE_SAMPLES;
	*pass = (struct sampling_pass){
		plan, outputs, calls, .contexts = {resolver, settings->sample_period},
		.maker = {settings->sample_period, settings->sample_branches, settings->sample_frames}};
	if (!wants_contexts && !wants_samples)
		return;
	pass->sampler = trace_sampler_new((struct trace_sampler_settings){
		.period = settings->sample_period,
		.branch_count = MAX(wants_contexts ? CONTEXT_SAMPLE_BRANCHES : 0,
				    wants_samples ? settings->sample_branches : 0),
		.meets_every_function = wants_contexts,
		.selection = &plan->selection});
	trace->relay = (struct segment_relay){deliver, pass->sampler, .wants_ranges = true};
	trace->probes = (struct probe_sink){see_stack, pass};
}

bool sampling_pass_finish(const struct sampling_pass *pass, const struct stats *stats, struct error *error)
{
	const struct plan *plan = pass->plan;
	if (!(plan->needs & NEEDS_TRACE_SAMPLES) || pass->written_count)
		return true;
	if (!stats->instructions)
		return fail_empty(
			error,
			"%s: perfdata has nothing to sample, since no instruction could be decoded; "
			"give the programs with --symfs DIR or --binary FILE",
			plan->set->recordings.at[0]->name);
	return fail_empty(
		error,
		"%s: no sample falls in what is selected of its %s instructions; give a --sample-period under %s",
		plan->set->recordings.at[0]->name, show_count(stats->instructions).text,
		show_count(plan->settings.sample_period).text);
}

void sampling_pass_free(struct sampling_pass *pass)
{
	trace_sampler_free(pass->sampler);
	context_sampler_free(&pass->contexts);
	sample_maker_free(&pass->maker);
}
