#include "cli/passes.h"

#include "sample/overlay.h"
#include "sample/samples.h"
#include "select/thinner.h"
#include "select/window.h"

struct pass {
	const char *task;
	bool ranks_calls;
	struct batch_sink sink;
	struct tally *tally;
	const _Atomic bool *is_done;

	bool *is_thread_met;
	uint64_t thread_count;
};

void passes_init(struct passes *passes, const struct catalog *catalog, const struct options *options,
		 struct crew *crew)
{
	*passes = (struct passes){.options = options,
				  .catalog = catalog,
				  .threshold = threshold_at_least(options->min_duration)};
	progress_bar_init(&passes->bar, options->is_quiet);
	trace_passes_init(&passes->trace, catalog, options, crew);
	focus_init(&passes->focus, &options->focus, &catalog->programs->functions);
}

void passes_deinit(struct passes *passes)
{
	profile_pass_free(&passes->profiling);
	focus_deinit(&passes->focus);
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

static struct sample_options sampling_of(const struct options *options)
{
	return (struct sample_options){&options->selection, options->event, options->hides_inlined,
				       options->stitches_lbr, options->ignores_trace};
}

static bool collect_overlay(struct passes *passes, struct pass *pass, struct overlay *overlay,
			    struct error *error)
{
	struct sample_options sampling = sampling_of(passes->options);
	struct timeline timeline;
	timeline_init(&timeline, overlay_collector(overlay));
	bool is_fine = samples_pass_traced(passes->catalog, &sampling, &timeline, pass->tally, error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	return is_fine;
}

static bool read_trace(struct passes *passes, struct pass *pass, struct error *error)
{
	const struct selection *selection = &passes->options->selection;
	struct overlay overlay = {0};
	bool is_fine = collect_overlay(passes, pass, &overlay, error);
	struct batch_sink sink = overlay_merger(&overlay, (struct batch_sink){count_threads, pass});
	struct window window;
	struct timeline timeline;
	window_init(&window, passes->catalog, selection, sink);
	timeline_init(&timeline, selection_is_all(selection) ? sink : window_sink(&window));
	is_fine = is_fine && trace_pass(&passes->trace, &timeline, pass->tally, pass->is_done,
					progress_bar_start(&passes->bar, pass->task), error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	window_finish(&window);
	overlay_finish(&overlay);
	return is_fine;
}

static bool read_samples(struct passes *passes, struct pass *pass, struct error *error)
{
	struct sample_options sampling = sampling_of(passes->options);
	struct timeline timeline;
	timeline_init(&timeline, (struct batch_sink){count_threads, pass});
	bool is_fine = samples_pass(passes->catalog, &sampling, &timeline, pass->tally, pass->is_done,
				    progress_bar_start(&passes->bar, pass->task), error);
	timeline_flush(&timeline);
	timeline_deinit(&timeline);
	return is_fine;
}

static bool run(struct passes *passes, struct pass *pass, struct error *error)
{
	bool has_focus = passes->options->focus.globs.count;
	if (has_focus)
		pass->sink = focus_begin(&passes->focus, pass->ranks_calls, pass->sink);
	pass->is_thread_met = allocate_zeroed(passes->catalog->threads.count, sizeof(bool));
	bool is_fine = (passes->options->ignores_trace || read_trace(passes, pass, error)) &&
		       (passes->profiling.is_alone || read_samples(passes, pass, error));
	free(pass->is_thread_met);
	if (has_focus)
		focus_end(&passes->focus);
	progress_bar_clear(&passes->bar);
	return is_fine;
}

static bool run_survey(struct passes *passes, struct pass pass, struct error *error)
{
	struct tally scratch = {0};
	const _Atomic bool never = false;
	pass.tally = &scratch;
	pass.is_done = &never;
	bool is_fine = run(passes, &pass, error);
	tally_free(&scratch);
	return is_fine;
}

static bool find_threshold(struct passes *passes, struct error *error)
{
	const struct options *options = passes->options;
	struct census census;
	census_init(&census, options->settings.max_depth);
	bool is_fine =
		run_survey(passes, (struct pass){"Measuring slices", .sink = census_sink(&census)}, error);
	struct threshold found = census_threshold(&census, options->max_slices);
	if (found.duration >= options->min_duration)
		passes->threshold = found;
	census_deinit(&census);
	return is_fine;
}

bool passes_survey(struct passes *passes, const struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->options;
	bool is_fine = options->ignores_trace ||
		       trace_survey(&passes->trace, progress_bar_start(&passes->bar, "Surveying"), error);
	progress_bar_clear(&passes->bar);
	if (is_fine && options->focus.slowest)
		is_fine = run_survey(passes, (struct pass){"Ranking calls", .ranks_calls = true}, error);
	return is_fine && (!options->max_slices || !outputs->has_timeline || find_threshold(passes, error));
}

struct delivery {
	struct outputs *outputs;
	struct thinner thinner;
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
	thinner_add(&delivery->thinner, batch);
	if (delivery->outputs->needs)
		outputs_take(delivery->outputs, batch, FEEDS_AGGREGATES);
}

bool passes_convert(struct passes *passes, struct outputs *outputs, struct error *error)
{
	const struct options *options = passes->options;
	struct results *results = &outputs->results;
	struct thinning thinning = {passes->threshold, options->settings.max_depth, options->notes_counts};
	struct delivery delivery = {outputs};
	thinner_init(&delivery.thinner, thinning, (struct batch_sink){deliver_to_timelines, outputs});

	struct pass pass = {"Converting", .sink = {deliver_to_all, outputs}, &results->tally,
			    &outputs->has_failed};
	if (outputs->has_timeline && (thinning.threshold.duration ||
				      !threshold_keeps_ties(&thinning.threshold) || thinning.notes_counts)) {
		pass.sink = (struct batch_sink){deliver_apart, &delivery};
		results->threshold = thinning.threshold;
	}
	bool is_fine = profile_pass_begin(&passes->profiling, options, &passes->trace, error) &&
		       run(passes, &pass, error) &&
		       profile_pass_read_samples(&passes->profiling, &results->tally, &passes->bar, error);
	thinner_finish(&delivery.thinner);
	results->slices.too_short = delivery.thinner.dropped;
	results->thread_count = pass.thread_count + passes->profiling.threads_seen.count;
	return is_fine;
}
