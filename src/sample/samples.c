/* A sample's stack is resolved as it comes, since its bytes do not last. It then waits in a queue until
 * the reader says that no earlier one is to come, and goes to its thread's slicer. */
#include "sample/samples.h"

#include "sample/arguments.h"
#include "sample/frames.h"
#include "sample/resolver.h"
#include "sample/slicer.h"
#include "sample/spill.h"
#include "sample/stack_quality.h"

/* In bytes. A larger queue is spilled to disk, and comes back in parts. */
enum { WORTH_SORTING = 1 << 20, LARGEST_QUEUE = 32 << 20, PART_FROM_DISK = 8 << 20 };

struct sample_pass {
	const struct recording_set *set;
	const struct event_role *roles;
	bool weighs_latency;
	bool selects_event; /* then a group read counts as a sample of that event */
	struct stats *stats;
	const _Atomic bool *is_done;
	struct error *error;
	struct sample_observer observer;
	struct frame_store *frames;
	struct resolver resolver;
	struct stack_quality quality;
	struct slicing slicing;
	VECTOR(struct slicer) slicers; /* by thread */

	/* Of the recording that is being read. */
	struct sample_queue queue;
	struct spill spill;
	size_t sort_at;
	bool has_main, has_others;
	uint64_t untimed_count;
};

static void release_from_memory(struct sample_pass *pass, struct queue_position limit)
{
	struct sample_queue *queue = &pass->queue;
	size_t count = sample_queue_sort(queue, limit);
	period_estimate_learn(&pass->slicing.estimate, queue->samples.at, count);
	for (size_t i = 0; i < count; i++) {
		const struct queued_sample *sample = &queue->samples.at[i];
		slicer_take(&pass->slicers.at[sample->thread->index], &pass->slicing, *sample,
			    queue->functions.at + sample->first_function);
	}
	sample_queue_drop(queue, count);
}

static void release_up_to(struct sample_pass *pass, uint64_t time)
{
	struct queue_position limit;
	do {
		limit = (struct queue_position){time, UINT64_MAX};
		if (!spill_read(&pass->spill, &pass->queue, PART_FROM_DISK, &limit, pass->error))
			return;
		release_from_memory(pass, limit);
	} while (limit.order != UINT64_MAX);
	pass->sort_at = WORTH_SORTING + 2 * sample_queue_size(&pass->queue);
}

static void settle(void *context, uint64_t time)
{
	struct sample_pass *pass = context;
	if (sample_queue_size(&pass->queue) >= pass->sort_at)
		release_up_to(pass, time);
}

static void count_weight(struct sample_pass *pass, const struct backtrace *backtrace, uint64_t weight)
{
	struct stats *stats = pass->stats;
	function_id innermost = backtrace->functions.at[0];
	vector_extend_to(&stats->weights, innermost + 1);
	stats->weights.at[innermost] += weight;
	stats->missing_guest_code |= backtrace->missing_guest_code;
	stats->truncated_weight += backtrace->cut ? weight : 0;
	stack_quality_count(&pass->quality, backtrace, weight);
}

static bool is_mark(const struct sample_pass *pass, const struct sample *sample,
		    const struct event_role *role)
{
	return role->is_tracepoint ||
	       (!pass->slicing.makes_slices && (role->is_main || !sample->is_group_member));
}

static bool has_callers(const struct sample *sample)
{
	return sample->chain_count > 1 || sample->frame_count > 1 || cursor_left(&sample->user_stack) ||
	       (sample->branches_are_calls && sample->branch_count);
}

/* Whether the sample has the stack of a wait of which some part is selected. */
static bool has_wait(const struct sample_pass *pass, const struct sample *sample,
		     const struct event_role *role)
{
	const struct thread *thread = sample->thread;
	if (likely(!role->is_at_switch) || !pass->slicing.makes_slices || !has_callers(sample) ||
	    sample->is_total || !thread->tid)
		return false;
	const struct wait *wait = thread_wait_at_switch(thread, sample->time);
	return wait && selection_of_wait(pass->slicing.selection, thread, wait).end;
}

static uint64_t waiting_time(const struct sample_pass *pass, const struct sample *sample)
{
	struct interval part = selection_of_wait(pass->slicing.selection, sample->thread,
						 thread_wait_at_switch(sample->thread, sample->time));
	return part.end - part.start;
}

static bool needs_stack(const struct sample_pass *pass, const struct sample *sample,
			const struct event_role *role)
{
	return role->is_main || role->is_at_switch || is_mark(pass, sample, role);
}

static void enqueue(struct sample_pass *pass, const struct sample *sample, const struct event_role *role,
		    bool is_selected)
{
	if (!needs_stack(pass, sample, role)) {
		sample_queue_add(&pass->queue, sample, role, NULL, 0);
		return;
	}
	bool is_waiting = has_wait(pass, sample, role),
	     makes_slices = role->is_main || is_waiting || sample->is_total;
	const struct backtrace *backtrace = resolver_resolve(&pass->resolver, sample);
	struct queued_sample *queued = sample_queue_add(&pass->queue, sample, role, backtrace->functions.at,
							makes_slices ? backtrace->functions.count : 0);
	queued->period =
		role->is_a_frame ? 1 : MAX(pass->weighs_latency ? sample->latency : sample->period, 1);
	queued->frames = pass->frames && makes_slices ? frame_store_add(pass->frames, backtrace) : NULL;
	queued->has_wait = is_waiting;
	queued->is_selected = is_selected;
	if (is_selected && is_mark(pass, sample, role))
		queued->arguments = arguments_of_sample(sample, backtrace, pass->resolver.functions);
	if (is_selected && role->is_main && pass->slicing.makes_slices)
		count_weight(pass, backtrace, queued->period);
	else if (is_waiting && pass->slicing.weight.has_off_cpu)
		count_weight(pass, backtrace, waiting_time(pass, sample));
}

static bool is_selected(const struct sample_pass *pass, const struct sample *sample)
{
	const struct selection *selection = pass->slicing.selection;
	return selection_has_moment(selection, sample->thread, sample->time) &&
	       selection_has_cpu(selection, sample->cpu);
}

/* Nothing tells when or where the waits of a total were. */
static bool is_total_wanted(struct sample_pass *pass, const struct event_role *role)
{
	const struct selection *selection = pass->slicing.selection;
	bool is_wanted = pass->slicing.makes_slices && (role->is_main || pass->slicing.weight.has_off_cpu);
	if (!is_wanted || (!selection->from && selection->to == UINT64_MAX && !selection->cpus.count))
		return is_wanted;
	warnings_add(
		pass->set->warnings, "waits_left_out",
		"perf record --off-cpu added up the short waits, without their times or CPUs, so --time and --cpu leave them out; "
		"record with --off-cpu-thresh=0, or with -e context-switches -c 1 --switch-events");
	return false;
}

static void count_sample(struct sample_pass *pass, const struct sample *sample, const struct event_role *role)
{
	if (role->is_counted) {
		vector_extend_to(&pass->stats->samples, sample->event + 1);
		pass->stats->samples.at[sample->event] +=
			!sample->is_group_member || sample->counts_as_record || pass->selects_event;
	}
	if (pass->observer.see)
		pass->observer.see(pass->observer.context, sample, role);
	pass->has_main |= role->is_main;
	pass->has_others |= !role->is_main;
	pass->untimed_count += sample->is_untimed || !sample->time;
}

static bool take(void *context, const struct sample *sample)
{
	struct sample_pass *pass = context;
	const struct event_role *role = &pass->roles[sample->event];
	bool is_wanted = is_selected(pass, sample);
	if (is_wanted)
		count_sample(pass, sample, role);
	if (unlikely(sample->is_total) ? !is_total_wanted(pass, role) || !is_wanted
				       : !is_wanted && !has_wait(pass, sample, role))
		return true;
	enqueue(pass, sample, role, is_wanted);
	if (unlikely(sample_queue_size(&pass->queue) > LARGEST_QUEUE) &&
	    spill_write(&pass->spill, &pass->queue, pass->error))
		pass->sort_at = WORTH_SORTING;
	return !error_is_set(pass->error) && (!pass->is_done || !*pass->is_done);
}

static bool preload(void *context, const struct sample *sample)
{
	struct sample_pass *pass = context;
	const struct event_role *role = &pass->roles[sample->event];
	if (is_selected(pass, sample) && needs_stack(pass, sample, role))
		resolver_resolve(&pass->resolver, sample);
	return running_kernel_is_coming(&pass->set->programs->running_kernel);
}

/* Reading /proc/kallsyms takes long, in another thread. Meanwhile the first samples are resolved without the
 * kernel and thrown away, which loads the programs that they need. */
static bool preload_programs(struct sample_pass *pass, const struct source *source, struct error *error)
{
	struct resolver *resolver = &pass->resolver;
	if (resolver->stitches_lbr || /* which must meet each sample once */
	    !running_kernel_is_coming(&pass->set->programs->running_kernel))
		return true;
	resolver->places.ignores_kernel = true;
	bool is_fine = source->read_samples(source->reader, (struct sample_sink){preload, settle, pass},
					    &(struct progress){0}, error);
	resolver->places.ignores_kernel = false;
	return is_fine;
}

static bool read_recording(struct sample_pass *pass, const struct recording *recording,
			   struct progress progress, struct error *error)
{
	const struct source *source = &recording->source;
	struct warnings *warnings = pass->set->warnings;
	pass->slicing.estimate = (struct period_estimate){0};
	pass->sort_at = WORTH_SORTING;
	pass->has_main = pass->has_others = false;
	pass->untimed_count = 0;
	if (!preload_programs(pass, source, error) ||
	    !source->read_samples(source->reader, (struct sample_sink){take, settle, pass}, &progress, error))
		return false;
	release_up_to(pass, UINT64_MAX);
	bool may_start_at_zero = recording->first_time; /* as with perf script --reltime */
	if (pass->untimed_count > may_start_at_zero && !recording->allocations)
		warnings_add(
			warnings, "no_timestamps",
			"%s: samples have no times, so they are laid end to end, one period each; record with "
			"perf record -T, or for SPE with arm_spe/ts_enable/, and keep the field time in text",
			recording->name);
	if (pass->has_others && !pass->has_main && pass->slicing.makes_slices &&
	    !pass->slicing.weight.has_off_cpu)
		warnings_add(
			warnings, "other_event",
			"%s: none of its samples are of the event that makes the slices and weights; choose another "
			"with --event NAME",
			recording->name);
	return !error_is_set(error);
}

static bool run(struct sample_pass *pass, const struct sample_options *options, struct progress progress,
		struct error *error)
{
	const struct recording_set *set = pass->set;
	AUTO_FREE struct event_role *roles =
		events_assign_roles(set, options->event, options->preference, error);
	bool is_fine = roles;
	pass->roles = roles;
	pass->error = error;
	pass->observer = options->observer;
	pass->frames = pass->slicing.makes_slices ? options->frames : NULL;
	pass->selects_event = options->event;
	pass->weighs_latency = options->weighs_latency;
	pass->slicing.selection = options->selection;
	if (pass->slicing.makes_slices) {
		pass->slicing.weight = options->weight;
		pass->slicing.stacks = options->stacks;
	}
	pass->resolver = (struct resolver){
		.functions = &set->programs->functions,
		.places = {.hides_inlined = options->hides_inlined, .selected = options->selected},
		.stitches_lbr = options->stitches_lbr};
	pass->resolver.backtrace.wants_frames = pass->frames;
	vector_extend_to(&pass->slicers, set->threads.count);
	vector_each (recording, &set->recordings)
		if (is_fine && (*recording)->source.read_samples &&
		    (recording_has_trace(*recording) && !options->ignores_trace) !=
			    pass->slicing.makes_slices)
			is_fine = read_recording(pass, *recording, progress, error);

	for (size_t i = 0; i < set->threads.count; i++)
		slicer_finish(&pass->slicers.at[i], &pass->slicing, set->threads.at[i]);
	pass->stats->clamped_times += pass->slicing.clamped_times;
	if (pass->quality.whole)
		stack_quality_warn(&pass->quality, set);
	vector_free(&pass->slicers);
	map_free(&pass->slicing.totals);
	parallelism_free(&pass->slicing.parallelism);
	sample_queue_free(&pass->queue);
	spill_free(&pass->spill);
	stack_quality_free(&pass->quality);
	resolver_free(&pass->resolver);
	return is_fine;
}

bool samples_pass(const struct recording_set *set, const struct sample_options *options,
		  struct timeline *timeline, struct stats *stats, const _Atomic bool *is_done,
		  struct progress progress, struct error *error)
{
	struct sample_pass pass = {.set = set,
				   .stats = stats,
				   .is_done = is_done,
				   .slicing = {.timeline = timeline, .makes_slices = true}};
	return run(&pass, options, progress, error);
}

bool samples_pass_traced(const struct recording_set *set, const struct sample_options *options,
			 struct timeline *timeline, struct stats *stats, struct error *error)
{
	struct sample_pass pass = {.set = set, .stats = stats, .slicing = {.timeline = timeline}};
	return run(&pass, options, (struct progress){0}, error);
}
