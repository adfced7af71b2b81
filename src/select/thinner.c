/* A slice's entry is held back until it has lasted long enough. Its callers have lasted longer still, so
 * the slices that are shown are always the outermost of a stack, and their depths stay true. */
#include "select/thinner.h"

struct work {
	uint64_t instructions, cycles;
};

struct open_slice {
	struct event entry;
	struct work work_before;
	size_t marks_before; /* of those that are held */
	bool is_charged;     /* it was shown at the expense of the ties */
};

struct thinner_thread {
	VECTOR(struct open_slice) open;
	size_t shown; /* of these */
	struct work work;
	struct batch held; /* the marks that came after an entry that is held, and the notes of both */
	size_t marks_released;
};

void thinner_init(struct thinner *thinner, struct thinning thinning, struct batch_sink next)
{
	*thinner = (struct thinner){.thinning = thinning};
	timeline_init(&thinner->out, next);
}

static struct event hold(struct thinner_thread *thread, struct event event, const struct batch *batch)
{
	batch_adopt_notes(&thread->held, &event, batch);
	return event;
}

static void release_marks(struct thinner *thinner, struct thinner_thread *thread, size_t count)
{
	for (; thread->marks_released < count; thread->marks_released++)
		timeline_pass_on(&thinner->out, &thread->held.events.at[thread->marks_released],
				 &thread->held)
			->depth = event_depth(thread->shown);
}

static void show_next(struct thinner *thinner, struct thinner_thread *thread)
{
	const struct open_slice *slice = &thread->open.at[thread->shown];
	release_marks(thinner, thread, slice->marks_before);
	timeline_pass_on(&thinner->out, &slice->entry, &thread->held);
	thread->shown++;
}

static void release_if_settled(struct thinner *thinner, struct thinner_thread *thread)
{
	if (likely(!thread->held.events.count && !thread->held.notes.count) ||
	    thread->shown < thread->open.count)
		return;
	release_marks(thinner, thread, thread->held.events.count);
	batch_clear(&thread->held);
	thread->marks_released = 0;
}

/* The innermost slice ends exactly on the threshold. The ties that stay are spread evenly over the
 * timeline, and one needs its callers, which so far are ties too. */
static void settle_tie(struct thinner *thinner, struct thinner_thread *thread)
{
	const struct threshold *threshold = &thinner->thinning.threshold;
	if (!threshold_keeps_ties(threshold)) {
		if (thread->open.count > thinner->thinning.max_depth)
			return;
		double share = (double)++thinner->ties_met / (double)threshold->tied;
		uint64_t earned = (uint64_t)(share * (double)threshold->kept);
		if (thinner->ties_kept + thread->open.count - thread->shown > earned)
			return;
	}
	while (thread->shown < thread->open.count) {
		thread->open.at[thread->shown].is_charged = true;
		thinner->ties_kept++;
		show_next(thinner, thread);
	}
}

static void note_counts(struct batch *batch, struct event *event, struct work work)
{
	if (event->flags & EVENT_HAS_NOTES) {
		batch->notes.count--;
	} else {
		event->flags |= EVENT_HAS_NOTES;
		event->value = batch->notes.count;
	}
	vector_push(&batch->notes, (struct note){"instructions", NOTE_COUNT, .number = work.instructions});
	if (work.cycles) {
		vector_push(&batch->notes, (struct note){"cycles", NOTE_COUNT, .number = work.cycles});
		vector_push(&batch->notes,
			    (struct note){"ipc", NOTE_RATIO,
					  .ratio = (double)work.instructions / (double)work.cycles});
	}
	vector_push(&batch->notes, (struct note){0});
}

static void leave(struct thinner *thinner, struct thinner_thread *thread, const struct event *event,
		  const struct batch *batch)
{
	const struct open_slice *slice = &vector_last(&thread->open);
	if (event->time - slice->entry.time == thinner->thinning.threshold.duration)
		settle_tie(thinner, thread);
	else
		thinner->ties_kept -= slice->is_charged;

	if (thread->shown == thread->open.count) {
		release_if_settled(thinner, thread);
		struct event *copy = timeline_pass_on(&thinner->out, event, batch);
		if (thinner->thinning.notes_counts)
			note_counts(&thinner->out.batch, copy,
				    (struct work){thread->work.instructions - slice->work_before.instructions,
						  thread->work.cycles - slice->work_before.cycles});
		thread->shown--;
	} else {
		thinner->dropped++;
	}
	thread->open.count--;
}

static void take_event(struct thinner *thinner, struct thinner_thread *thread, const struct event *event,
		       const struct batch *batch)
{
	if (event->kind <= EVENT_WORK && !(event->flags & EVENT_HAS_NOTES)) {
		thread->work.instructions += event->instructions;
		thread->work.cycles += event->cycles;
	}
	while (thread->shown < thread->open.count &&
	       event->time - thread->open.at[thread->shown].entry.time > thinner->thinning.threshold.duration)
		show_next(thinner, thread);

	if (event->kind == EVENT_ENTER)
		vector_push(&thread->open, (struct open_slice){hold(thread, *event, batch), thread->work,
							       thread->held.events.count});
	else if (event->kind == EVENT_LEAVE)
		leave(thinner, thread, event, batch);
	else if (event->kind >= EVENT_MARK)
		vector_push(&thread->held.events, hold(thread, *event, batch));
	release_if_settled(thinner, thread);
}

void thinner_add(struct thinner *thinner, const struct batch *batch)
{
	vector_each (span, &batch->spans) {
		vector_extend_to(&thinner->threads, span->thread->index + 1);
		struct thinner_thread *thread = &thinner->threads.at[span->thread->index];
		timeline_switch(&thinner->out, span->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(thinner, thread, &batch->events.at[i], batch);
	}
}

void thinner_finish(struct thinner *thinner)
{
	timeline_flush(&thinner->out);
	timeline_deinit(&thinner->out);
	vector_each (thread, &thinner->threads) {
		vector_free(&thread->open);
		batch_free(&thread->held);
	}
	vector_free(&thinner->threads);
}
