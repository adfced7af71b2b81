/* A slice's entry is held back until it has lasted long enough. Its callers have lasted longer still, so
 * the slices that are shown are always the outermost of a stack, and their depths stay true. */
#include "timeline/duration_filter.h"

struct work {
	uint64_t instructions, cycles;
};

struct open_slice {
	struct event entry;
	struct work work_before;
	size_t marks_before; /* how many of the held marks came before it */
	bool counts_as_tie;  /* it was shown for a tie inside it, and counts in `ties_kept` */
};

struct duration_filter_thread {
	VECTOR(struct open_slice) open;
	size_t shown; /* how many of these, the outermost, have been passed on */
	struct work work;
	struct batch held; /* the marks that came after an entry that is held, and the arguments of both */
	size_t marks_released;
};

void duration_filter_init(struct duration_filter *filter, struct duration_filter_settings settings,
			  struct batch_sink next)
{
	*filter = (struct duration_filter){.settings = settings};
	timeline_init(&filter->out, next);
}

static struct event hold(struct duration_filter_thread *thread, struct event event, const struct batch *batch)
{
	batch_adopt_arguments(&thread->held, &event, batch);
	return event;
}

static void release_marks(struct duration_filter *filter, struct duration_filter_thread *thread, size_t count)
{
	for (; thread->marks_released < count; thread->marks_released++)
		timeline_pass_on(&filter->out, &thread->held.events.at[thread->marks_released], &thread->held)
			->depth = event_depth(thread->shown);
}

static void show_next(struct duration_filter *filter, struct duration_filter_thread *thread)
{
	const struct open_slice *slice = &thread->open.at[thread->shown];
	release_marks(filter, thread, slice->marks_before);
	timeline_pass_on(&filter->out, &slice->entry, &thread->held);
	thread->shown++;
}

static void release_if_all_shown(struct duration_filter *filter, struct duration_filter_thread *thread)
{
	if (likely(!thread->held.events.count && !thread->held.arguments.count) ||
	    thread->shown < thread->open.count)
		return;
	release_marks(filter, thread, thread->held.events.count);
	batch_clear(&thread->held);
	thread->marks_released = 0;
}

/* For an innermost slice that lasted exactly as long as the threshold. Only some such ties can stay, and they
 * are spread evenly over the timeline. Keeping one also keeps its callers that are still held back, so those
 * count as ties until they turn out to be longer. */
static void decide_tie(struct duration_filter *filter, struct duration_filter_thread *thread)
{
	const struct threshold *threshold = &filter->settings.threshold;
	if (!threshold_keeps_ties(threshold)) {
		if (thread->open.count > filter->settings.max_depth)
			return;
		double share = (double)++filter->ties_met / (double)threshold->tied;
		uint64_t allowed = (uint64_t)(share * (double)threshold->kept);
		if (filter->ties_kept + thread->open.count - thread->shown > allowed)
			return;
	}
	while (thread->shown < thread->open.count) {
		thread->open.at[thread->shown].counts_as_tie = true;
		filter->ties_kept++;
		show_next(filter, thread);
	}
}

static void attach_counts(struct batch *batch, struct event *event, struct work work)
{
	if (event->flags & EVENT_HAS_ARGUMENTS) {
		batch->arguments.count--;
	} else {
		event->flags |= EVENT_HAS_ARGUMENTS;
		event->value = batch->arguments.count;
	}
	vector_push(&batch->arguments,
		    (struct argument){"instructions", ARGUMENT_COUNT, .number = work.instructions});
	if (work.cycles) {
		vector_push(&batch->arguments,
			    (struct argument){"cycles", ARGUMENT_COUNT, .number = work.cycles});
		vector_push(&batch->arguments,
			    (struct argument){"ipc", ARGUMENT_RATIO,
					      .ratio = (double)work.instructions / (double)work.cycles});
	}
	vector_push(&batch->arguments, (struct argument){0});
}

static void leave(struct duration_filter *filter, struct duration_filter_thread *thread,
		  const struct event *event, const struct batch *batch)
{
	const struct open_slice *slice = &vector_last(&thread->open);
	if (event->time - slice->entry.time == filter->settings.threshold.duration)
		decide_tie(filter, thread);
	else
		filter->ties_kept -= slice->counts_as_tie;

	if (thread->shown == thread->open.count) {
		release_if_all_shown(filter, thread);
		struct event *copy = timeline_pass_on(&filter->out, event, batch);
		if (filter->settings.shows_counts)
			attach_counts(
				&filter->out.batch, copy,
				(struct work){thread->work.instructions - slice->work_before.instructions,
					      thread->work.cycles - slice->work_before.cycles});
		thread->shown--;
	} else {
		filter->dropped++;
	}
	thread->open.count--;
}

static void take_event(struct duration_filter *filter, struct duration_filter_thread *thread,
		       const struct event *event, const struct batch *batch)
{
	if (event->kind <= EVENT_WORK && !(event->flags & EVENT_HAS_ARGUMENTS)) {
		thread->work.instructions += event->instructions;
		thread->work.cycles += event->cycles;
	}
	while (thread->shown < thread->open.count &&
	       event->time - thread->open.at[thread->shown].entry.time > filter->settings.threshold.duration)
		show_next(filter, thread);

	if (event->kind == EVENT_ENTER)
		vector_push(&thread->open, (struct open_slice){hold(thread, *event, batch), thread->work,
							       thread->held.events.count});
	else if (event->kind == EVENT_LEAVE)
		leave(filter, thread, event, batch);
	else if (event->kind >= EVENT_STACK)
		vector_push(&thread->held.events, hold(thread, *event, batch));
	release_if_all_shown(filter, thread);
}

void duration_filter_add(struct duration_filter *filter, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		vector_extend_to(&filter->threads, span->thread->index + 1);
		struct duration_filter_thread *thread = &filter->threads.at[span->thread->index];
		timeline_switch(&filter->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(filter, thread, &batch->events.at[i], batch);
	}
}

void duration_filter_finish(struct duration_filter *filter)
{
	timeline_flush(&filter->out);
	timeline_deinit(&filter->out);
	vector_each (thread, &filter->threads) {
		vector_free(&thread->open);
		batch_free(&thread->held);
	}
	vector_free(&filter->threads);
}
