/* One switch can be recorded three times over, microseconds apart: by the tracepoint sched_switch, by a
 * sample of context-switches and by a switch record. The first that comes makes the change, and the others
 * find it made.
 *
 * Unless whole CPUs were recorded, only switch records tell when a thread comes back. Without them a wait
 * ends at the thread's next sign of life, and is marked as estimated. */
#include "recording/scheduler.h"

void scheduler_init(struct scheduler *scheduler, struct history *history, const struct sched_log *log)
{
	const uint64_t *counts = log->counts;
	struct recording *recording = history->recording;
	*scheduler = (struct scheduler){.history = history,
					.recording = recording,
					.has_records = counts[SCHED_IN] || counts[SCHED_OUT],
					.has_tracepoint = counts[SCHED_SWITCH],
					.has_sampled_switches = counts[SCHED_SAMPLED_OUT]};
	/* A trace is given to threads by its switches, so it goes by the records alone if it has them. */
	if (recording_has_trace(recording)) {
		scheduler->has_tracepoint &= !scheduler->has_records;
		scheduler->has_sampled_switches = false;
	} else {
		scheduler->has_records |= log->expects_switches && !scheduler->has_tracepoint &&
					  !scheduler->has_sampled_switches;
	}
	recording->has_switches =
		scheduler->has_records || scheduler->has_tracepoint || scheduler->has_sampled_switches;
}

static struct cpu *find_cpu(struct scheduler *scheduler, int32_t number)
{
	if (number == NO_CPU)
		return NULL;
	vector_extend_to(&scheduler->recording->cpus, (size_t)number + 1);
	vector_extend_to(&scheduler->arrivals, (size_t)number + 1);
	return &scheduler->recording->cpus.at[number];
}

static struct sched_interval *open_interval(struct cpu *cpu)
{
	return cpu && cpu->intervals.count && vector_last(&cpu->intervals).end == UINT64_MAX
		       ? &vector_last(&cpu->intervals)
		       : NULL;
}

static struct wait *open_wait(struct thread *thread)
{
	bool is_open = thread->off_cpu.count && vector_last(&thread->off_cpu).end == UINT64_MAX;
	return is_open ? &vector_last(&thread->off_cpu) : NULL;
}

static bool is_accounted(const struct thread *thread)
{
	return thread->lifetime.end;
}

static void begin_life(struct thread *thread, uint64_t time)
{
	thread->lifetime = (struct interval){time, UINT64_MAX};
}

/* Whether its first switch-in cannot have been missed. perf reports forks before it enables tracepoints. */
static bool is_new(const struct scheduler *scheduler, const struct thread *thread)
{
	return thread->parent && thread->born && scheduler->recording->has_switches &&
	       (scheduler->has_records || thread->born >= scheduler->first_time);
}

/* A new thread waits for a CPU from its fork on. A trace has no stack to show that under. */
static void meet(struct scheduler *scheduler, struct thread *thread, uint64_t time)
{
	if (is_accounted(thread))
		return;
	bool is_from_fork = is_new(scheduler, thread) && thread->born < time;
	begin_life(thread, is_from_fork ? thread->born : open_wait(thread) ? open_wait(thread)->start : time);
	if (is_from_fork && !open_wait(thread) && !recording_has_trace(scheduler->recording))
		vector_push(&thread->off_cpu, (struct wait){.start = thread->born,
							    .end = UINT64_MAX,
							    .woken = thread->born,
							    .waker = thread->parent->index + 1,
							    .state = WAIT_NEW});
}

static void begin_interval(struct scheduler *scheduler, struct origin origin, struct thread *thread)
{
	struct cpu *cpu = find_cpu(scheduler, origin.cpu);
	struct sched_interval *interval = open_interval(cpu);
	if (!cpu || (interval && interval->thread == thread))
		return;
	if (interval)
		interval->end = origin.time;
	vector_push(&cpu->intervals, (struct sched_interval){origin.time, UINT64_MAX, thread});
	scheduler->arrivals.at[origin.cpu].time = 0;
}

static void switch_in(struct scheduler *scheduler, struct origin origin, struct thread *thread)
{
	meet(scheduler, thread, origin.time);
	struct wait *wait = open_wait(thread);
	if (wait) {
		wait->end = MAX(origin.time, MAX(wait->start, wait->woken));
		wait->cpu = wait->cpu ? wait->cpu : (uint16_t)(origin.cpu + 1);
	}
	begin_interval(scheduler, origin, thread);
}

/* A thread that a tracepoint named as the next has shown itself, so it did run there all the while. */
static void confirm_arrival(struct scheduler *scheduler, struct origin origin, struct thread *thread)
{
	if (!find_cpu(scheduler, origin.cpu))
		return;
	struct origin arrival = scheduler->arrivals.at[origin.cpu];
	if (arrival.time && arrival.tid == origin.tid)
		switch_in(scheduler, arrival, thread);
}

/* For a thread that is seen to run, as it probably has for `lead` nanoseconds. */
static void see_running(struct scheduler *scheduler, struct origin origin, struct thread *thread,
			uint64_t lead)
{
	confirm_arrival(scheduler, origin, thread);
	if (!is_accounted(thread) &&
	    !thread->parent) { /* no switch brought it in, so it ran from the start */
		begin_life(thread, scheduler->has_records ? thread->born : origin.time);
		thread->off_cpu.count = 0;
	}
	meet(scheduler, thread, origin.time);
	struct wait *wait = open_wait(thread);
	if (!wait)
		return;
	wait->end = MAX(origin.time - MIN(lead, origin.time), MAX(wait->start, wait->woken));
	wait->is_estimated = true;
	scheduler->recording->schedule.estimated_time += wait->end - wait->start;
	begin_interval(scheduler, origin, thread);
}

/* The thread's arrival on this CPU may have been recorded without the CPU, or come before the recording. */
static void end_interval(struct scheduler *scheduler, struct origin origin, struct thread *thread)
{
	struct cpu *cpu = find_cpu(scheduler, origin.cpu);
	struct sched_interval *interval = open_interval(cpu);
	bool has_left = scheduler->has_tracepoint && (!thread || thread->exited || open_wait(thread));
	if (interval && (interval->thread == thread || !has_left))
		interval->end = origin.time;
	if (!cpu || !thread || (interval && interval->thread == thread) || open_wait(thread))
		return;
	uint64_t arrived = thread->off_cpu.count ? vector_last(&thread->off_cpu).end : 0;
	if (!cpu->intervals.count || (!interval && arrived && arrived >= vector_last(&cpu->intervals).end))
		vector_push(&cpu->intervals, (struct sched_interval){arrived, origin.time, thread});
}

static void switch_out(struct scheduler *scheduler, const struct sched_record *record, struct thread *thread)
{
	struct origin origin = record->origin;
	end_interval(scheduler, origin, thread);
	if (!thread || open_wait(thread))
		return;
	/* A trace of whole CPUs follows a thread to its very end, which is after its exit record. */
	if (thread->exited && record->state == WAIT_PREEMPTED && recording_has_trace(scheduler->recording))
		scheduler->exiting[scheduler->exiting_count++ % MOST_EXITING] = thread;
	else if (thread->exited)
		return;
	if (record->state == WAIT_DEAD)
		thread->exited = origin.time;
	else
		vector_push(&thread->off_cpu, (struct wait){.start = origin.time,
							    .end = UINT64_MAX,
							    .cpu = (uint16_t)(origin.cpu + 1),
							    .state = record->state});
}

/* If only some threads were recorded, the next one may be a stranger whose leaving will never be seen. So a
 * thread that has not shown itself yet is only noted, until it does. */
static void take_next_thread(struct scheduler *scheduler, const struct sched_record *record)
{
	struct origin next = {record->origin.time, NO_ID, record->other, record->origin.cpu};
	struct thread *known = recording_thread(scheduler->recording, next.tid, next.cpu, UINT64_MAX);
	if (recording_has_trace(scheduler->recording))
		switch_in(scheduler, next, history_thread(scheduler->history, next));
	else if (known && (!known->exited || open_wait(known)) && (is_accounted(known) || known->parent))
		switch_in(scheduler, next, known);
	else if (find_cpu(scheduler, next.cpu))
		scheduler->arrivals.at[next.cpu] = next;
}

/* After its exit record a thread still frees its memory, which a recording of whole CPUs sees. It then ends
 * at the last of its switches. */
static void take_tracepoint(struct scheduler *scheduler, const struct sched_record *record,
			    struct thread *thread)
{
	bool is_exiting = thread->exited && !recording_has_trace(scheduler->recording);
	if (is_exiting)
		thread->exited = 0;
	see_running(scheduler, record->origin, thread, 0);
	switch_out(scheduler, record, thread);
	if (is_exiting)
		thread->exited = record->origin.time;
	take_next_thread(scheduler, record);
}

/* sched_waking comes before sched_wakeup, and only it is sure to be in the waker's context. */
static void take_wake(struct scheduler *scheduler, const struct sched_record *record,
		      const struct thread *waker)
{
	struct thread *thread = recording_thread(scheduler->recording, record->other, NO_CPU, UINT64_MAX);
	if (!thread)
		return;
	/* It fell asleep before the recording began. If it never shows itself, it was not recorded. */
	if (!is_accounted(thread) && !thread->off_cpu.count && !is_new(scheduler, thread) &&
	    scheduler->recording->has_switches && !recording_has_trace(scheduler->recording))
		vector_push(&thread->off_cpu, (struct wait){record->origin.time, UINT64_MAX});
	struct wait *wait = open_wait(thread);
	if (!wait || wait->woken || wait->state == WAIT_PREEMPTED)
		return;
	wait->woken = record->origin.time;
	wait->waker = waker->index + 1;
	wait->is_woken_by_interrupt = record->state;
}

static bool is_superseded(const struct scheduler *scheduler, enum sched_kind kind)
{
	switch (kind) {
	case SCHED_SWITCH: return !scheduler->has_tracepoint;
	case SCHED_SAMPLED_OUT:
		return scheduler->has_records || scheduler->has_tracepoint ||
		       !scheduler->has_sampled_switches;
	case SCHED_WAIT_START:
	case SCHED_WAIT_END: return scheduler->recording->has_switches;
	case SCHED_RUNS:
		return (scheduler->has_records && !scheduler->lacks_exits) ||
		       !scheduler->recording->has_switches || recording_has_trace(scheduler->recording);
	default: return false;
	}
}

/* The exiting thread that has waited longest for this CPU, or else for any. */
static struct thread *find_exiting(const struct scheduler *scheduler, struct origin origin)
{
	struct thread *found = NULL;
	size_t count = scheduler->exiting_count;
	for (size_t i = count - MIN(count, MOST_EXITING); i < count; i++) {
		struct thread *thread = scheduler->exiting[i % MOST_EXITING];
		if (!open_wait(thread) || !thread->exited ||
		    (origin.pid != NO_ID && origin.pid != thread->process->pid))
			continue;
		if (open_wait(thread)->cpu == origin.cpu + 1)
			return thread;
		found = found ? found : thread;
	}
	return found;
}

/* Once a thread has been reaped, its records have no id. It may still be preempted and come back. A trace
 * changes threads at each switch, so that run needs an interval even if its thread cannot be told. */
static void take_reaped(struct scheduler *scheduler, const struct sched_record *record)
{
	struct origin origin = record->origin;
	const struct sched_interval *interval = open_interval(find_cpu(scheduler, origin.cpu));
	bool has_trace = recording_has_trace(scheduler->recording);
	if (record->kind == SCHED_OUT) {
		bool is_known = has_trace && interval && interval->thread->exited;
		switch_out(scheduler, record, is_known ? interval->thread : NULL);
	} else if (record->kind == SCHED_WAKE && interval) {
		take_wake(scheduler, record, interval->thread);
	} else if (record->kind == SCHED_IN && has_trace && !interval) {
		struct thread *thread = find_exiting(scheduler, origin);
		origin.pid = NO_ID;
		switch_in(scheduler, origin, thread ? thread : history_thread(scheduler->history, origin));
	}
}

/* A record of a switch-in that finds the change made. */
static void confirm_interval(struct scheduler *scheduler, struct origin origin)
{
	struct cpu *cpu = find_cpu(scheduler, origin.cpu);
	const struct sched_interval *interval = open_interval(cpu);
	if (!interval || !recording_has_trace(scheduler->recording) ||
	    (origin.tid != NO_ID && origin.tid != interval->thread->tid))
		return;
	vector_extend_to(&cpu->confirmed, cpu->intervals.count);
	vector_last(&cpu->confirmed) = origin.time;
}

static uint64_t *last_seen(struct scheduler *scheduler, const struct thread *thread)
{
	size_t index = thread->index - scheduler->history->first_thread;
	vector_extend_to(&scheduler->last_seen, index + 1);
	return &scheduler->last_seen.at[index];
}

void scheduler_take(struct scheduler *scheduler, const struct sched_record *record)
{
	struct origin origin = record->origin;
	if (!scheduler->first_time)
		scheduler->first_time = origin.time;
	if (is_superseded(scheduler, record->kind))
		return;
	if (record->kind == SCHED_IN)
		confirm_interval(scheduler, origin);
	if (origin.tid == NO_ID) {
		take_reaped(scheduler, record);
		return;
	}
	struct thread *thread = history_thread(scheduler->history, origin);
	*last_seen(scheduler, thread) = origin.time;
	if (record->kind == SCHED_RUNS && scheduler->has_records)
		return;
	switch (record->kind) {
	case SCHED_IN:
	case SCHED_WAIT_END: switch_in(scheduler, origin, thread); return;
	case SCHED_RUNS: see_running(scheduler, origin, thread, (uint64_t)record->other); return;
	case SCHED_WAKE: take_wake(scheduler, record, thread); return;
	case SCHED_SWITCH: take_tracepoint(scheduler, record, thread); return;
	default: break;
	}
	if (record->kind != SCHED_OUT || !open_wait(thread))
		see_running(scheduler, origin, thread, 0);
	switch_out(scheduler, record, thread);
}

void scheduler_take_first_sample(struct scheduler *scheduler, struct origin origin)
{
	struct thread *thread = history_thread(scheduler->history, origin);
	if (scheduler->has_records && !is_accounted(thread) && origin.tid > 0)
		see_running(scheduler, origin, thread, 0);
}

void scheduler_take_trace_start(struct scheduler *scheduler, struct origin origin)
{
	struct thread *thread = history_thread(scheduler->history, origin);
	thread->starts_trace = true;
	switch_in(scheduler, origin, thread);
}

/* A thread's end is not always followed by a switch record. */
static void end_intervals_at_exit(struct cpu *cpu)
{
	for (size_t i = 0; i + 1 < cpu->intervals.count; i++) {
		struct sched_interval *interval = &cpu->intervals.at[i];
		if (interval->thread->exited > interval->start && interval->end == interval[1].start)
			interval->end = MIN(interval->end, interval->thread->exited);
	}
}

/* Where neither exits nor the ends of waits show, a thread may have left its last wait and exited unseen. */
static void end_life(struct scheduler *scheduler, struct thread *thread)
{
	struct interval recorded = scheduler->recording->schedule.span;
	if (scheduler->lacks_exits && open_wait(thread) && scheduler->recording->schedule.estimated_time)
		recorded.end = open_wait(thread)->start;
	else if (scheduler->lacks_exits && !open_wait(thread) && *last_seen(scheduler, thread))
		recorded.end = MAX(*last_seen(scheduler, thread),
				   thread->off_cpu.count ? vector_last(&thread->off_cpu).end : 0);
	struct interval *lifetime = &thread->lifetime;
	lifetime->start = MAX(lifetime->start, recorded.start);
	lifetime->end = MIN(thread->exited ? thread->exited : UINT64_MAX, recorded.end);
	if (lifetime->end <= lifetime->start)
		*lifetime = (struct interval){0};
}

/* Even whole CPUs miss an arrival or two, as perf enables its events on one after another. */
static bool are_estimates_few(const struct scheduler *scheduler)
{
	const struct recording_set *set = scheduler->recording->set;
	uint64_t waited = 0;
	for (size_t i = scheduler->history->first_thread; i < set->threads.count; i++)
		vector_each (wait, &set->threads.at[i]->off_cpu)
			waited += wait->end == UINT64_MAX ? 0 : wait->end - wait->start;
	return scheduler->recording->schedule.estimated_time < waited / 100;
}

void scheduler_finish(struct scheduler *scheduler)
{
	struct recording *recording = scheduler->recording;
	struct recording_set *set = recording->set;
	struct schedule *schedule = &recording->schedule;
	if (schedule->estimated_time && are_estimates_few(scheduler))
		schedule->estimated_time = 0;
	vector_each (cpu, &recording->cpus)
		end_intervals_at_exit(cpu);
	for (size_t i = scheduler->history->first_thread; i < set->threads.count; i++) {
		struct thread *thread = set->threads.at[i];
		if (!recording->has_switches && !thread->off_cpu.count)
			thread->lifetime = (struct interval){0};
		if (is_accounted(thread))
			end_life(scheduler, thread);
		else if (!recording_has_trace(recording))
			thread->off_cpu.count = 0;
		schedule->has_waits |= is_accounted(thread);
	}
	/* Samples of every switch have the stacks of the same waits. */
	schedule->has_totals &= !scheduler->has_tracepoint && !scheduler->has_sampled_switches;
	vector_free(&scheduler->arrivals);
	vector_free(&scheduler->last_seen);
}
