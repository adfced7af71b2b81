/* A sample's stack holds until the next sample, if that comes soon enough to show that the thread kept
 * running, and otherwise for one period. Frames that the two have in common stay one slice, unless the thread
 * changed its name in between: that may have been an exec, which text does not tell from a rename.
 *
 * Where the thread's waits are known, "soon enough" is in time on a CPU, and the outer frames that two
 * samples share go on in any case. A wait is an [off-cpu] under the stack that was taken at its switch. If
 * none was, it is marked as inferred: a preemption lies under the whole stack of the sample before, and any
 * other wait under those outer frames. */
#include "sample/slicer.h"

#include "sample/cpu_time.h"
#include "sample/slices.h"
#include "timeline/rename_mark.h"

enum { MOST_HELD = 1 << 16 };

static bool shows_waits(const struct slicer *slicer, const struct slicing *slicing)
{
	return slicer->thread->lifetime.end && slicer->thread->tid && slicing->makes_slices;
}

/* The next wait that is not shown yet, if it begins before `time`. */
static const struct wait *wait_before(const struct slicer *slicer, const struct slicing *slicing,
				      uint64_t time)
{
	const struct thread *thread = slicer->thread;
	if (slicer->next_wait >= thread->off_cpu.count || !shows_waits(slicer, slicing))
		return NULL;
	const struct wait *wait = &thread->off_cpu.at[slicer->next_wait];
	return wait->start < time ? wait : NULL;
}

/* Another thread can rename this one while it waits. Each name then gets its part. */
static void pass_wait(struct slicer *slicer, struct slicing *slicing, const struct wait *wait, bool has_stack)
{
	const struct thread *thread = slicer->thread;
	struct interval shown = selection_of_wait(slicing->selection, thread, wait), part;
	if (unlikely(wait->end >= slicer->next_rename) && slicer->next_rename != UINT64_MAX)
		cpu_time_settle(slicer, slicing, slicer->next_rename);
	for (; shown.start < shown.end; shown.start = part.end) {
		part = (struct interval){shown.start,
					 MIN(shown.end, thread_next_rename(thread, shown.start))};
		if (selection_has_thread_at(slicing->selection, thread, part.start))
			slices_show_wait(slicer, slicing, wait, part, has_stack);
	}
	slicer->next_wait++;
}

static void pass_waits_before(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	for (const struct wait *wait; (wait = wait_before(slicer, slicing, time));)
		pass_wait(slicer, slicing, wait, false);
}

static bool is_within_reach(const struct slicer *slicer, uint64_t time)
{
	return time < slicer->next_rename &&
	       (time - MIN(time, slicer->since) <= slicer->reach ||
		thread_running_time(slicer->thread, slicer->since, time) <= slicer->reach);
}

static bool is_in_kernel(const struct slicer *slicer, function_id function)
{
	const struct program *program =
		function_get(&slicer->thread->recording->set->programs->functions, function)->program;
	return program && is_kernel_code(program->kind);
}

/* How many of the `common` frames can be taken to go on while nothing shows what the thread does. The
 * kernel's do not. If it blocked, neither does the innermost function: that is the one which computed, or
 * which made the system call. */
static size_t count_outer_frames(const struct slicer *slicer, size_t common, bool blocks)
{
	size_t user_count = 0;
	while (user_count <= common && user_count < slicer->stack.count &&
	       !is_in_kernel(slicer, slicer->stack.at[user_count]))
		user_count++;
	return MIN(common, user_count - (user_count && blocks));
}

/* Lets the last sample's slices go on through preemptions, for `budget` nanoseconds on a CPU. Returns when
 * that is used up or the thread blocks, or else `limit`. */
static uint64_t run_on(struct slicer *slicer, struct slicing *slicing, uint64_t budget, uint64_t limit)
{
	uint64_t resumed = slicer->since;
	for (const struct wait *wait;
	     (wait = wait_before(slicer, slicing, MIN(later_by(resumed, budget), limit)));) {
		if (wait->state != WAIT_PREEMPTED)
			return wait->start;
		budget -= wait->start - MIN(wait->start, resumed);
		resumed = wait->end;
		pass_wait(slicer, slicing, wait, false);
	}
	return MIN(later_by(resumed, budget), limit);
}

/* For when no sample follows soon, and none at all before `limit`. */
static void let_run_out(struct slicer *slicer, struct slicing *slicing, uint64_t limit)
{
	const struct thread *thread = slicer->thread;
	if (!slicer->open_count)
		return;
	limit = MIN(limit, slicer->next_rename);
	if (thread->recording->first_time)
		limit = MIN(limit, slicing->selection->to);
	if (thread->exited > slicer->since)
		limit = MIN(limit, thread->exited);
	slices_leave_down_to(slicer, slicing, 0, run_on(slicer, slicing, slicer->duration, limit));
}

static void mark_rename(struct slicer *slicer, struct slicing *slicing, const struct thread_name *name)
{
	const struct thread_name *before = slicer->name;
	if (!selection_has_thread_at(slicing->selection, slicer->thread, name->since))
		return;
	slicer->name = name;
	if (slicer->has_begun && name->since <= slicing->selection->to &&
	    (name->text != before->text || name->is_by_exec))
		timeline_mark_rename(slicing->timeline, before->text, name,
				     slices_advance(slicer, slicing, name->since), 0);
}

static void pass_renames(struct slicer *slicer, struct slicing *slicing, uint64_t time)
{
	while (unlikely(slicer->next_rename <= time) && slicer->next_rename != UINT64_MAX) {
		uint64_t rename = slicer->renamed = slicer->next_rename;
		cpu_time_settle(slicer, slicing, rename);
		let_run_out(slicer, slicing, rename);
		pass_waits_before(slicer, slicing, rename);
		mark_rename(slicer, slicing, thread_naming_at(slicer->thread, rename));
		slicer->next_rename = thread_next_rename(slicer->thread, rename);
	}
}

static bool blocks_before(const struct slicer *slicer, uint64_t time)
{
	const struct thread *thread = slicer->thread;
	for (size_t i = slicer->next_wait; i < thread->off_cpu.count && thread->off_cpu.at[i].start < time;
	     i++)
		if (thread->off_cpu.at[i].state != WAIT_PREEMPTED)
			return true;
	return false;
}

/* Takes the timeline up to a sample at `time` that shares `common` frames with the last one, and returns
 * when its own slices begin: when the thread last got a CPU, if that was within `reach`. */
static uint64_t carry_on(struct slicer *slicer, struct slicing *slicing, uint64_t time, size_t common,
			 uint64_t reach)
{
	bool is_reached = slicer->open_count && is_within_reach(slicer, time);
	if (!is_reached && (!shows_waits(slicer, slicing) || !slicer->thread->recording->has_switches ||
			    slicing->selection->cpus.count))
		let_run_out(slicer, slicing, time);
	if (likely(!shows_waits(slicer, slicing)))
		return time;

	size_t waits_shown = slicer->next_wait;
	uint64_t stop = slicer->open_count
				? run_on(slicer, slicing, is_reached ? UINT64_MAX : slicer->duration, time)
				: 0;
	if (stop == time)
		return time;
	size_t outer_count =
		count_outer_frames(slicer, common, slicer->was_blocked || blocks_before(slicer, time));
	slices_leave_down_to(slicer, slicing, outer_count, stop);
	pass_waits_before(slicer, slicing, time);
	bool has_waited = slicer->next_wait > waits_shown || (slicer->open_count && !slicer->duration);
	uint64_t resumed =
		has_waited ? MAX(slicer->thread->off_cpu.at[slicer->next_wait - 1].end, stop) : time;
	return resumed <= time && time - resumed <= reach ? resumed : time;
}

static void open_stack(struct slicer *slicer, struct slicing *slicing, uint64_t time,
		       const function_id *stack, size_t depth, uint64_t reach)
{
	size_t common = 0;
	while (common < MIN(slicer->open_count, depth) && slicer->stack.at[common] == stack[common])
		common++;
	uint64_t start = carry_on(slicer, slicing, time, common, reach);
	slices_enter(slicer, slicing, stack, depth, MIN(common, slicer->open_count),
		     MAX(start, MIN(slicer->renamed, time)));
	slicer->has_begun = true;
}

static void add_addresses(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample)
{
	if (unlikely(sample->frames))
		slices_add_event(slicing->timeline, EVENT_ADDRESSES, slicer->now, FUNCTION_NONE,
				 slicer->open_count)
			->frames = sample->frames;
}

static void add_weight(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample,
		       const function_id *stack, uint64_t weight)
{
	struct timeline *timeline = slicing->timeline;
	struct event *event = slices_add_event(timeline, EVENT_SAMPLE, slicer->now, stack[sample->depth - 1],
					       slicer->open_count);
	event->value = weight;
	event->flags |= sample->is_total ? EVENT_IS_WAIT : 0;
	if (slicing->stacks && !sample->is_total)
		slices_add_event(timeline, EVENT_STACK, slicer->now, FUNCTION_NONE, slicer->open_count)
			->sample = (struct stack_sample){
			stack_table_add(slicing->stacks, stack, sample->depth), sample->cpu};
}

static void hold(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample)
{
	uint64_t time = sample->time;
	bool may_go_on = shows_waits(slicer, slicing) || is_within_reach(slicer, time);
	if (!may_go_on || slicer->held.count >= MOST_HELD)
		let_run_out(slicer, slicing, time);
	vector_push(&slicer->held, *sample);
	if (slicer->open_count)
		return;
	/* A wait that has not ended may still get a stack. */
	const struct wait *wait;
	while ((wait = wait_before(slicer, slicing, later_by(time, 1))) && wait->end < time)
		pass_wait(slicer, slicing, wait, false);
	if (!wait)
		slices_advance(slicer, slicing, time);
}

static void take_running(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample,
			 const function_id *stack)
{
	uint64_t reach = sample->is_untimed ? UINT64_MAX : period_estimate_reach(&slicing->estimate, sample);
	if (slicing->makes_slices)
		open_stack(slicer, slicing, sample->time, stack, sample->depth, reach);
	add_addresses(slicer, slicing, sample);
	slicer->since = slices_advance(slicer, slicing, sample->time);
	slicer->duration = period_estimate_duration(&slicing->estimate, sample);
	slicer->reach = reach;
	slicer->was_blocked = false;
	add_weight(slicer, slicing, sample, stack,
		   time_weight_is_set(slicing->weight) ? cpu_time_of_sample(slicer, slicing, sample)
						       : sample->period);
}

/* The sample has the stack of `wait`, and is shown at its start. */
static void take_waiting(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample,
			 const function_id *stack, const struct wait *wait)
{
	struct interval shown = selection_of_wait(slicing->selection, slicer->thread, wait);
	open_stack(slicer, slicing, wait->start, stack, sample->depth, 0);
	add_addresses(slicer, slicing, sample);
	slices_advance(slicer, slicing, shown.start);
	while (&slicer->thread->off_cpu.at[slicer->next_wait] < wait) /* they are empty, or not selected */
		slicer->next_wait++;
	if (sample->role->is_main && sample->is_selected && !time_weight_is_set(slicing->weight))
		add_weight(slicer, slicing, sample, stack, sample->period);
	if (sample->arguments || (sample->is_selected && !sample->role->is_main))
		vector_push(&slicer->held, *sample);
	if (&slicer->thread->off_cpu.at[slicer->next_wait] == wait)
		pass_wait(slicer, slicing, wait, true);
	slicer->since = slicer->now;
	slicer->duration = slicer->reach = 0;
	slicer->was_blocked = wait->state != WAIT_PREEMPTED;
}

static void end_slices(struct slicer *slicer, struct slicing *slicing)
{
	uint64_t end = slicer->thread->lifetime.end;
	pass_renames(slicer, slicing, shows_waits(slicer, slicing) ? end : 0);
	let_run_out(slicer, slicing, UINT64_MAX);
	cpu_time_settle(slicer, slicing, end);
	pass_waits_before(slicer, slicing, end);
}

/* A total of waits has no place in time, so its slices have no length. */
static void take_total(struct slicer *slicer, struct slicing *slicing, const struct queued_sample *sample,
		       const function_id *stack)
{
	end_slices(slicer, slicing);
	slices_enter(slicer, slicing, stack, sample->depth, 0, sample->time);
	add_addresses(slicer, slicing, sample);
	slices_add_event(slicing->timeline, EVENT_ENTER, slicer->now, FUNCTION_OFF_CPU, slicer->open_count++)
		->flags = EVENT_IS_NO_CALL;
	vector_push(&slicer->stack, FUNCTION_OFF_CPU);
	add_weight(slicer, slicing, sample, stack, sample->period);
	slices_leave_down_to(slicer, slicing, 0, slicer->now);
}

static void visit(struct slicer *slicer, struct slicing *slicing, const struct thread *thread)
{
	timeline_switch(slicing->timeline, thread);
	if (likely(slicer->thread))
		return;
	slicer->thread = thread;
	slicer->now = thread->recording->first_time ? slicing->selection->from : 0;
	slicer->name = thread_naming_at(thread, 0);
	slicer->next_rename = thread_next_rename(thread, 0);
}

void slicer_take(struct slicer *slicer, struct slicing *slicing, struct queued_sample sample,
		 const function_id *stack)
{
	bool is_main = sample.role->is_main;
	visit(slicer, slicing, sample.thread);
	if (!sample.time) /* end to end */
		sample.time = MAX(later_by(slicer->since, is_main ? slicer->duration : 0),
				  sample.thread->recording->first_time);
	else if (sample.time < slicer->latest)
		slicing->clamped_times++;
	slicer->latest = sample.time = MAX(sample.time, slicer->latest);
	pass_renames(slicer, slicing, sample.time);

	const struct wait *wait = sample.has_wait ? thread_wait_at_switch(sample.thread, sample.time) : NULL;
	if (unlikely(sample.is_total)) {
		take_total(slicer, slicing, &sample, stack);
	} else if (wait && (is_main || wait >= &sample.thread->off_cpu.at[slicer->next_wait])) {
		take_waiting(slicer, slicing, &sample, stack, wait);
	} else if (is_main) {
		take_running(slicer, slicing, &sample, stack);
		if (sample.arguments) {
			vector_push(&slicer->held, sample);
			slices_advance(slicer, slicing, slicer->now);
		}
	} else if (sample.is_selected) {
		hold(slicer, slicing, &sample);
	}
}

void slicer_finish(struct slicer *slicer, struct slicing *slicing, const struct thread *thread)
{
	bool has_waits =
		thread->lifetime.end && slicing->makes_slices && !recording_has_trace(thread->recording);
	if (slicer->thread || has_waits) {
		visit(slicer, slicing, thread);
		end_slices(slicer, slicing);
		slices_release_held(slicer, slicing, UINT64_MAX, 0);
	}
	vector_free(&slicer->stack);
	vector_free(&slicer->held);
}
