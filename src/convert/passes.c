#include "convert/passes.h"

#include "sample/overlay.h"
#include "sample/samples.h"
#include "timeline/duration_filter.h"
#include "timeline/window.h"

struct pass {
	const char *task;
	bool ranks_calls;
	struct batch_sink sink;
	struct stats *stats;
	const _Atomic bool *is_done;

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
}

void passes_deinit(struct passes *passes)
{
	profile_pass_free(&passes->profiling);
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
	if (pass->sink.take)
		pass->sink.take(pass->sink.context, batch);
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
				       plan->options->call_filter.globs.count ? &passes->call_filter.patterns
									      : NULL};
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

static bool read_trace(struct passes *passes, struct pass *pass, struct error *error)
{
	const struct selection *selection = &passes->plan->selection;
	struct overlay overlay = {0};
	bool is_fine = collect_overlay(passes, pass, &overlay, error);
	struct batch_sink sink = overlay_merger(&overlay, (struct batch_sink){count_threads, pass});
	struct window window;
	struct timeline timeline;
	window_init(&window, passes->plan->set, selection, sink);
	timeline_init(&timeline, selection_is_all(selection) ? sink : window_sink(&window));
	is_fine = is_fine && trace_pass(&passes->trace, &timeline, pass->stats, pass->is_done,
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
	timeline_init(&timeline, (struct batch_sink){count_threads, pass});
	bool is_fine = samples_pass(passes->plan->set, &sampling, &timeline, pass->stats, pass->is_done,
				    progress_begin(&passes->display, pass->task), error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	return is_fine;
}

static bool run(struct passes *passes, struct pass *pass, struct error *error)
{
	bool has_call_filter = passes->plan->options->call_filter.globs.count;
	if (has_call_filter)
		pass->sink = call_filter_begin(&passes->call_filter, pass->ranks_calls, pass->sink);
	pass->is_thread_met = allocate_zeroed(passes->plan->set->threads.count, sizeof(bool));
	bool is_fine = (passes->plan->ignores_trace || read_trace(passes, pass, error)) &&
		       read_samples(passes, pass, error);
	free(pass->is_thread_met);
	if (has_call_filter)
		call_filter_end(&passes->call_filter);
	progress_end(&passes->display);
	return is_fine;
}

static bool run_prepass(struct passes *passes, struct pass pass, struct error *error)
{
	struct stats scratch = {0};
	const _Atomic bool never = false;
	pass.stats = &scratch;
	pass.is_done = &never;
	bool is_fine = run(passes, &pass, error);
	stats_free(&scratch);
	return is_fine;
}

static bool find_threshold(struct passes *passes, struct error *error)
{
	const struct options *options = passes->plan->options;
	struct duration_histogram histogram;
	duration_histogram_init(&histogram, options->settings.max_depth);
	bool is_fine = run_prepass(
		passes, (struct pass){"Measuring slices", .sink = duration_histogram_sink(&histogram)},
		error);
	struct threshold found = duration_histogram_threshold(&histogram, options->max_slices);
	if (found.duration >= options->min_duration)
		passes->threshold = found;
	duration_histogram_deinit(&histogram);
	return is_fine;
}

bool passes_run_prepasses(struct passes *passes, const struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->plan->options;
	bool is_fine = passes->plan->ignores_trace ||
		       trace_prepass(&passes->trace, progress_begin(&passes->display, "Surveying"), error);
	progress_end(&passes->display);
	if (is_fine && options->call_filter.slowest)
		is_fine = run_prepass(passes, (struct pass){"Ranking calls", .ranks_calls = true}, error);
	return is_fine && (!options->max_slices || !outputs->has_timeline || find_threshold(passes, error));
}

struct delivery {
	struct outputs *outputs;
	struct duration_filter filter;
};

static void deliver_to_all(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_TIMELINES | FEEDS_AGGREGATES);
}

static void deliver_to_timelines(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_TIMELINES);
}

static void deliver_apart(void *context, struct batch *batch)
{
	struct delivery *delivery = context;
	duration_filter_add(&delivery->filter, batch);
	if (delivery->outputs->results->needs)
		outputs_take(delivery->outputs, batch, FEEDS_AGGREGATES);
}

bool passes_convert(struct passes *passes, struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->plan->options;
	struct results *results = outputs->results;
	struct duration_filter_settings thinning = {passes->threshold, options->settings.max_depth,
						    options->shows_counts};
	struct delivery delivery = {outputs};
	duration_filter_init(&delivery.filter, thinning, (struct batch_sink){deliver_to_timelines, outputs});

	struct pass pass = {"Converting", .sink = {deliver_to_all, outputs}, &results->stats,
			    &outputs->has_failed};
	if (outputs->has_timeline && (thinning.threshold.duration ||
				      !threshold_keeps_ties(&thinning.threshold) || thinning.shows_counts)) {
		pass.sink = (struct batch_sink){deliver_apart, &delivery};
		results->threshold = thinning.threshold;
	}
	bool is_fine = profile_pass_begin(&passes->profiling, passes->plan, &passes->trace, results, error) &&
		       run(passes, &pass, error);
	duration_filter_finish(&delivery.filter);
	results->slices.too_short = delivery.filter.dropped;
	results->thread_count = pass.thread_count;
	return is_fine;
}
