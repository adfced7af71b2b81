#include "convert/passes.h"

#include "sample/overlay.h"
#include "sample/samples.h"
#include "timeline/duration_filter.h"
#include "timeline/hide_filter.h"
#include "timeline/wait_weights.h"
#include "timeline/window.h"

struct pass {
	const char *task;
	bool ranks_calls;
	bool shows_all;				 /* in spite of --hide */
	struct batch_sink aggregates, timelines; /* either may be all zeros, if nobody looks */
	struct batch_sink both; /* or zeros; it gets a batch in their place while the two would be the same */
	struct stats *stats;
	const _Atomic bool *is_done;
	struct stack_table *stacks;

	struct wait_weights *weights; /* or NULL; it feeds the aggregates in place of `sink` */
	struct batch_sink sink;	      /* the first filter */
	bool *is_thread_met;
	uint64_t thread_count;
};

void passes_init(struct passes *passes, const struct plan *plan, struct thread_pool *pool,
		 struct progress_display display)
{
	*passes = (struct passes){.plan = plan,
				  .display = display,
				  .threshold = threshold_at_least(plan->options->min_duration)};
	trace_passes_init(&passes->trace, plan, pool);
	call_filter_init(&passes->call_filter, &plan->options->call_filter, &plan->set->programs->functions);
	hidden_functions_init(&passes->hidden, &plan->options->hide, &passes->call_filter.patterns);
	passes->tracks.set = plan->set;
	timeline_branch_init(&passes->timeline, plan, &plan->options->call_filter, &passes->tracks);
}

void passes_deinit(struct passes *passes)
{
	frame_store_free(&passes->frames);
	sampling_pass_free(&passes->trace_sampling);
	profile_pass_free(&passes->profiling);
	timeline_branch_deinit(&passes->timeline);
	tracks_free(&passes->tracks);
	hidden_functions_deinit(&passes->hidden);
	call_filter_deinit(&passes->call_filter);
	trace_passes_deinit(&passes->trace);
}

static void count_threads(void *context, struct batch *batch)
{
	struct pass *pass = context;
	vector_each (span, &batch->spans) {
		pass->thread_count += !pass->is_thread_met[span->thread->index];
		pass->is_thread_met[span->thread->index] = true;
	}
	if (pass->weights) {
		batch_complete(batch);
		wait_weights_add(pass->weights, batch);
	}
	batch_sink_take(pass->sink, batch);
}

static struct sample_options sampling_of(struct passes *passes)
{
	const struct plan *plan = passes->plan;
	return (struct sample_options){&plan->selection,
				       plan->event,
				       plan->options->hides_inlined,
				       plan->options->stitches_lbr,
				       plan->ignores_trace,
				       passes->profiling.samples,
				       plan->needs & NEEDS_SITES ? &passes->frames : NULL,
				       plan->options->call_filter.globs.count ? &passes->call_filter.patterns
									      : NULL,
				       plan->preference,
				       plan->time_weight,
				       .weighs_latency = plan->settings.weight == WEIGHT_OP_LATENCY};
}

static bool collect_overlay(struct passes *passes, struct pass *pass, struct overlay *overlay,
			    struct error *error)
{
	struct sample_options sampling = sampling_of(passes);
	struct timeline timeline;
	timeline_init(&timeline, overlay_collector(overlay));
	bool is_fine = samples_pass_traced(passes->plan->set, &sampling, &timeline, pass->stats, error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	return is_fine;
}

static bool read_trace(struct passes *passes, struct trace_passes *trace, struct pass *pass,
		       struct error *error)
{
	const struct selection *selection = &passes->plan->selection;
	struct overlay overlay = {0};
	bool is_fine = collect_overlay(passes, pass, &overlay, error);
	struct batch_sink sink = overlay_merger(&overlay, (struct batch_sink){count_threads, pass, true});
	struct window window;
	struct timeline timeline;
	window_init(&window, passes->plan->set, selection, sink);
	timeline_init(&timeline, selection_is_all(selection) ? sink : window_sink(&window));
	if (overlay.threads.count)
		vector_push(&passes->before_call_filter, &overlay.merged);
	vector_push(&passes->before_call_filter, &window.out);
	vector_push(&passes->before_call_filter, &timeline);
	is_fine = is_fine && trace_pass(trace, &timeline, pass->stats, pass->is_done,
					progress_begin(&passes->display, pass->task), error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	window_finish(&window);
	overlay_finish(&overlay);
	return is_fine;
}

static bool read_samples(struct passes *passes, struct pass *pass, struct error *error)
{
	struct sample_options sampling = sampling_of(passes);
	struct timeline timeline;
	sampling.stacks = pass->stacks;
	timeline_init(&timeline, (struct batch_sink){count_threads, pass});
	bool is_fine = samples_pass(passes->plan->set, &sampling, &timeline, pass->stats, pass->is_done,
				    progress_begin(&passes->display, pass->task), error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	return is_fine;
}

/* Gives `sink` the events of the traces, and with `has_samples` those of the samples, less what is hidden. */
static bool read_events(struct passes *passes, struct trace_passes *trace, bool has_samples,
			struct pass *pass, struct batch_sink sink, struct error *error)
{
	struct hide_filter hide_filter;
	hide_filter_init(&hide_filter, &passes->hidden, sink);
	hide_filter.stacks = pass->stacks;
	bool hides = hides_anything(&passes->plan->options->hide) && !pass->shows_all;
	pass->sink = hides ? hide_filter_sink(&hide_filter) : sink;
	vector_push(&passes->before_call_filter, &hide_filter.out);
	pass->is_thread_met = allocate_zeroed(passes->plan->set->threads.count, sizeof(bool));
	bool is_fine = (passes->plan->ignores_trace || read_trace(passes, trace, pass, error)) &&
		       (!has_samples || read_samples(passes, pass, error));
	free(pass->is_thread_met);
	vector_free(&passes->before_call_filter);
	hide_filter_finish(&hide_filter);
	progress_end(&passes->display);
	return is_fine;
}

bool passes_read_trace(struct passes *passes, struct trace_passes *trace, const char *task,
		       struct stats *stats, struct batch_sink sink, struct error *error)
{
	const _Atomic bool never = false;
	return read_events(passes, trace, false,
			   &(struct pass){task, .shows_all = true, .stats = stats, .is_done = &never}, sink,
			   error);
}

/* The timelines' filters copy what they take, so they come first: the aggregates may keep the batch. */
static void deliver_to_branches(void *context, struct batch *batch)
{
	const struct pass *pass = context;
	if (pass->both.take && !pass->stats->has_fiber_switches) {
		batch_sink_take(pass->both, batch);
		return;
	}
	batch_sink_take(pass->timelines, batch);
	batch_sink_take(pass->aggregates, batch);
}

/* Waits are weighed before anything is hidden or selected, which would take away their [off-cpu] or their
 * stacks. */
static bool read_with_time_weights(struct passes *passes, struct pass *pass, struct error *error)
{
	const struct plan *plan = passes->plan;
	struct hide_filter hide_filter;
	struct wait_weights weights;
	hide_filter_init(&hide_filter, &passes->hidden, pass->aggregates);
	wait_weights_init(&weights, &plan->set->programs->functions, plan->time_weight,
			  hides_anything(&plan->options->hide) ? hide_filter_sink(&hide_filter)
							       : pass->aggregates);
	vector_push(&passes->before_call_filter, &hide_filter.out);
	vector_push(&passes->before_call_filter, &weights.out);
	pass->weights = &weights;
	bool is_fine = read_events(passes, &passes->trace, true, pass, pass->timelines, error);
	pass->weights = NULL;
	wait_weights_finish(&weights);
	hide_filter_finish(&hide_filter);
	pass->stats->blocked_time = weights.blocked_time;
	pass->stats->stackless_time = weights.stackless_time;
	return is_fine;
}

static bool run(struct passes *passes, struct pass *pass, bool has_timelines, struct error *error)
{
	bool has_call_filter = passes->plan->options->call_filter.globs.count;
	if (has_call_filter)
		pass->aggregates =
			call_filter_begin(&passes->call_filter, pass->ranks_calls, pass->aggregates);
	if (has_timelines)
		pass->timelines = timeline_branch_begin(&passes->timeline, pass->ranks_calls, pass->stats,
							pass->timelines);
	bool weighs_waits = time_weight_is_set(passes->plan->time_weight) && pass->aggregates.take;
	bool is_fine = weighs_waits
			       ? read_with_time_weights(passes, pass, error)
			       : read_events(passes, &passes->trace, true, pass,
					     (struct batch_sink){deliver_to_branches, pass, true}, error);
	if (has_timelines)
		is_fine &= timeline_branch_end(&passes->timeline, error);
	if (has_call_filter)
		call_filter_end(&passes->call_filter);
	return is_fine;
}

static bool run_prepass(struct passes *passes, struct pass pass, bool has_timelines, struct error *error)
{
	struct stats scratch = {0};
	const _Atomic bool never = false;
	pass.stats = &scratch;
	pass.is_done = &never;
	bool is_fine = run(passes, &pass, has_timelines, error);
	stats_free(&scratch);
	return is_fine;
}

static bool find_threshold(struct passes *passes, struct error *error)
{
	const struct options *options = passes->plan->options;
	struct duration_histogram histogram;
	duration_histogram_init(&histogram, options->settings.max_depth);
	bool is_fine = run_prepass(
		passes, (struct pass){"Measuring slices", .timelines = duration_histogram_sink(&histogram)},
		true, error);
	struct threshold found = duration_histogram_threshold(&histogram, options->max_slices);
	if (found.duration >= options->min_duration)
		passes->threshold = found;
	duration_histogram_deinit(&histogram);
	return is_fine;
}

static bool find_outer_frames(struct passes *passes, struct error *error)
{
	bool is_fine = passes->plan->ignores_trace ||
		       trace_prepass(&passes->trace, progress_begin(&passes->display, "Surveying"), error);
	progress_end(&passes->display);
	return is_fine;
}

bool passes_preview(struct passes *passes, const char *task, struct batch_sink sink, struct error *error)
{
	return find_outer_frames(passes, error) &&
	       run_prepass(passes, (struct pass){task, .aggregates = sink}, false, error);
}

bool passes_run_prepasses(struct passes *passes, const struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->plan->options;
	bool is_fine = find_outer_frames(passes, error);
	if (is_fine && options->call_filter.slowest)
		is_fine = run_prepass(passes, (struct pass){"Ranking calls", .ranks_calls = true},
				      outputs->has_timeline, error);
	return is_fine && (!options->max_slices || !outputs->has_timeline || find_threshold(passes, error));
}

static void deliver_to_all(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_TIMELINES | FEEDS_AGGREGATES);
}

static void deliver_to_timelines(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_TIMELINES);
}

static void deliver_to_aggregates(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_AGGREGATES);
}

static void thin(void *context, struct batch *batch)
{
	duration_filter_add(context, batch);
}

static bool is_in_kept_call(void *context, const struct thread *thread)
{
	struct passes *passes = context;
	for (size_t i = passes->before_call_filter.count; i--;)
		timeline_flush(passes->before_call_filter.at[i]);
	return call_filter_is_keeping(&passes->call_filter, thread);
}

static bool begin_compiler_outputs(struct passes *passes, struct outputs *outputs, struct error *error)
{
	if (!profile_pass_begin(&passes->profiling, passes->plan, &passes->trace, outputs->results, error))
		return false;
	struct call_test calls = {passes->plan->options->call_filter.globs.count ? is_in_kept_call : NULL,
				  passes};
	sampling_pass_begin(&passes->trace_sampling, passes->plan, &passes->trace, outputs,
			    passes->profiling.resolver, calls);
	return true;
}

bool passes_convert(struct passes *passes, struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->plan->options;
	struct results *results = outputs->results;
	struct duration_filter_settings thinning = {passes->threshold, options->settings.max_depth,
						    options->shows_counts};
	struct duration_filter filter;
	struct pass pass = {"Converting", .aggregates = {deliver_to_aggregates, outputs, true},
			    .stats = &results->stats, &outputs->has_failed, results->stacks};
	duration_filter_init(&filter, thinning, (struct batch_sink){deliver_to_timelines, outputs});
	if (outputs->has_timeline && (thinning.threshold.duration ||
				      !threshold_keeps_ties(&thinning.threshold) || thinning.shows_counts)) {
		pass.timelines = (struct batch_sink){thin, &filter};
		results->threshold = thinning.threshold;
	} else if (outputs->has_timeline) {
		pass.timelines = filter.out.sink;
		if (!options->call_filter.globs.count)
			pass.both = (struct batch_sink){deliver_to_all, outputs, true};
	}
	passes->trace.code_counts = passes->plan->settings.is_code_counted ? &results->code.counted : NULL;
	bool is_fine = begin_compiler_outputs(passes, outputs, error) &&
		       run(passes, &pass, outputs->has_timeline, error);
	duration_filter_finish(&filter);
	results->slices.too_short = filter.dropped;
	results->shifts_times = options->call_filter.slowest;
	results->thread_count = pass.thread_count;
	return is_fine;
}
