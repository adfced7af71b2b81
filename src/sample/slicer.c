/* A sample's stack holds until the next sample, if that comes soon enough to show that the thread kept
 * running, and otherwise for one period. Frames that the two have in common stay one slice, unless the thread
 * changed its name in between: that may have been an exec, which text does not tell from a rename.
 *
 * Where context switches were recorded, "soon enough" is in time on a CPU, and slices cover only that.
 * Each time on a CPU starts with the stack of its first sample. If it is too short to have a sample, it gets
 * the stack before, marked as inferred. So a thread shows as busy as it was, at any sampling rate. */
#include "sample/slicer.h"

#include "timeline/rename_mark.h"

enum { MOST_HELD = 1 << 16 };

static uint64_t later_by(uint64_t time, uint64_t duration)
{
	return time + MIN(duration, UINT64_MAX - time);
}

static void show_mark_or_counter(struct slicer *slicer, struct slicing *slicing,
				 const struct queued_sample *sample)
{
	struct timeline *timeline = slicing->timeline;
	struct event event = {.time = sample->time,
			      .function = sample->role->name,
			      .depth = event_depth(slicer->open_count)};
	slicer->last_mark = sample->time;
	if (sample->arguments) {
		event.kind = EVENT_MARK;
		batch_attach_arguments(&timeline->batch, timeline_add(timeline, event), sample->arguments);
		free(sample->arguments);
		return;
	}
	struct map_entry *total = map_put(&slicing->totals, slicer->thread->index, sample->role->name);
	total->value = later_by(MAX(total->value, 1), sample->period);
	event.kind = EVENT_COUNTER;
	event.value = MIN(total->value - 1, INT64_MAX);
	timeline_add(timeline, event);
}

static void release_held(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	while (slicer->released < slicer->held.count && slicer->held.at[slicer->released].time <= time)
		show_mark_or_counter(slicer, slicing, &slicer->held.at[slicer->released++]);
	if (slicer->released == slicer->held.count)
		slicer->released = slicer->held.count = 0;
}

/* Written in place: timeline_add() would build the event on the stack, and stall on copying it. */
static inline struct event *add_event(struct timeline *timeline, enum event_kind kind, uint64_t time,
				      function_id function, size_t depth)
{
	if (unlikely(timeline->next == timeline->limit))
		timeline_flush(timeline);
	struct event *event = timeline->next++;
	*event = (struct event){
		.time = time, .function = function, .depth = event_depth(depth), .kind = (uint8_t)kind};
	return event;
}

static void leave_down_to(struct slicer *slicer, struct slicing *slicing, size_t depth, uint64_t time)
{
	release_held(slicer, slicing, time);
	struct timeline *timeline = slicing->timeline;
	const function_id *stack = slicer->stack.at;
	for (size_t open = slicer->open_count; open > depth; open--)
		add_event(timeline, EVENT_LEAVE, time, stack[open - 1], open - 1);
	slicer->open_count = MIN(slicer->open_count, depth);
}

static void enter_rest(struct slicer *slicer, struct slicing *slicing, uint64_t time, unsigned flags)
{
	release_held(slicer, slicing, time);
	struct timeline *timeline = slicing->timeline;
	const function_id *stack = slicer->stack.at;
	for (size_t depth = slicer->open_count, count = slicer->stack.count; depth < count; depth++)
		add_event(timeline, EVENT_ENTER, time, stack[depth], depth)->flags =
			(uint8_t)(flags | EVENT_IS_NO_CALL);
	slicer->open_count = slicer->stack.count;
}

/* The thread's waits that begin from `start` on and before `end`. */
struct waits {
	const struct interval *at;
	size_t count;
};

static struct waits waits_between(const struct thread *thread, uint64_t start, uint64_t end)
{
	const struct interval *all = thread->off_cpu.at;
	size_t last = count_while(i, thread->off_cpu.count, all[i].start < end);
	size_t first = count_while(i, last, all[i].start < start);
	return (struct waits){last > first ? all + first : NULL, last - first};
}

/* Whether the thread was on a CPU for no longer than the last sample's reach, from that sample to `time`. */
static bool is_within_reach(const struct slicer *slicer, struct waits waits, uint64_t time)
{
	uint64_t running = 0, resumed = slicer->since;
	if (time >= slicer->next_rename)
		return false;
	for (size_t i = 0; i < waits.count && running <= slicer->reach; i++) {
		running += waits.at[i].start - resumed;
		resumed = MIN(waits.at[i].end, time);
	}
	return running + (time - resumed) <= slicer->reach;
}

/* For when no sample follows soon, and none at all before `limit`. */
static void let_run_out(struct slicer *slicer, struct slicing *slicing, uint64_t limit)
{
	const struct thread *thread = slicer->thread;
	uint64_t end = MIN(later_by(slicer->since, slicer->duration), MIN(limit, slicer->next_rename));
	if (thread->recording->first_time)
		end = MIN(end, slicing->selection->to);
	if (thread->exited > slicer->since)
		end = MIN(end, thread->exited);
	struct waits waits = waits_between(thread, slicer->since, end);
	leave_down_to(slicer, slicing, 0, MAX(waits.at ? waits.at[0].start : end, slicer->since));
}

/* Carries the last sample's slices on towards one at `time`, and returns when that one's begin. */
static uint64_t carry_on(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	struct waits waits = waits_between(slicer->thread, slicer->since, time);
	if (!is_within_reach(slicer, waits, time)) {
		let_run_out(slicer, slicing, time);
		return time;
	}
	for (size_t i = 0; i < waits.count; i++) {
		if (i)
			enter_rest(slicer, slicing, waits.at[i - 1].end, EVENT_IS_INFERRED);
		leave_down_to(slicer, slicing, 0, waits.at[i].start);
	}
	return waits.count ? MIN(waits.at[waits.count - 1].end, time) : time;
}

static void mark_rename(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	const struct thread_name *before = thread_naming_at(slicer->thread, slicer->since);
	const struct thread_name *name = thread_naming_at(slicer->thread, time);
	uint64_t shown_at = MAX(name->since, slicer->last_mark);
	if (name->text == before->text && !name->is_by_exec) /* the names between are not selected */
		return;
	release_held(slicer, slicing, shown_at);
	timeline_mark_rename(slicing->timeline, before->text, name, shown_at, 0);
}

static void slice(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample,
		  const function_id *stack)
{
	uint64_t start = slicer->open_count ? carry_on(slicer, slicing, sample->time) : sample->time;
	if (slicer->stack.count && sample->time >= slicer->next_rename)
		mark_rename(slicer, slicing, sample->time);
	size_t common = 0;
	while (common < MIN(slicer->open_count, sample->depth) && slicer->stack.at[common] == stack[common])
		common++;
	leave_down_to(slicer, slicing, common, start);
	slicer->stack.count = common;
	vector_append(&slicer->stack, stack + common, sample->depth - common);
	enter_rest(slicer, slicing, start, 0);
	release_held(slicer, slicing, sample->time);
}

static void hold(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample)
{
	uint64_t time = sample->time;
	if (slicer->open_count &&
	    (slicer->held.count >= MOST_HELD ||
	     !is_within_reach(slicer, waits_between(slicer->thread, slicer->since, time), time)))
		let_run_out(slicer, slicing, time);
	vector_push(&slicer->held, *sample);
	if (!slicer->open_count)
		release_held(slicer, slicing, time);
}

void slicer_take(struct slicer *slicer, struct slicing *slicing, struct queued_sample sample,
		 const function_id *stack)
{
	bool is_main = sample.role->is_main;
	uint64_t duration = is_main ? period_estimate_duration(&slicing->estimate, &sample) : 0;
	uint64_t reach = is_main ? period_estimate_reach(&slicing->estimate, &sample) : 0;
	slicer->thread = sample.thread;
	timeline_switch(slicing->timeline, sample.thread);
	if (!sample.time) /* end to end */
		sample.time = MAX(later_by(slicer->since, is_main ? slicer->duration : 0),
				  sample.thread->recording->first_time);
	else if (sample.time < slicer->latest)
		slicing->clamped_times++;
	slicer->latest = sample.time = MAX(sample.time, slicer->latest);
	if (!is_main) {
		hold(slicer, slicing, &sample);
		return;
	}

	if (slicing->makes_slices)
		slice(slicer, slicing, &sample, stack);
	slicer->since = sample.time;
	slicer->next_rename = thread_next_rename(sample.thread, sample.time);
	slicer->duration = duration;
	slicer->reach = sample.is_untimed ? UINT64_MAX : reach;
	add_event(slicing->timeline, EVENT_SAMPLE, sample.time, stack[sample.depth - 1], slicer->open_count)
		->value = sample.period;
	if (sample.arguments)
		show_mark_or_counter(slicer, slicing, &sample);
}

void slicer_finish(struct slicer *slicer, struct slicing *slicing)
{
	if (slicer->thread) {
		timeline_switch(slicing->timeline, slicer->thread);
		let_run_out(slicer, slicing, UINT64_MAX);
		release_held(slicer, slicing, UINT64_MAX);
	}
	vector_free(&slicer->stack);
	vector_free(&slicer->held);
}
