/* Perfetto takes a CPU to run one thread after another, and has no way to say "unknown". Its idle thread
 * would claim that the CPU had nothing to do, so the time between the intervals that are known goes to a
 * made-up thread whose name says what it is. */
#include "output/perfetto_sched.h"

#include "output/perfetto_fields.h"
#include "output/perfetto_packets.h"

enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_COMPLETE_SINCE = 9 };
enum { FTRACE_TIME = 1, FTRACE_TID, FTRACE_SWITCH = 4, FTRACE_FLAGS, FTRACE_WAKING = 20, FTRACE_FREE = 240 };
enum { SWITCH_PREVIOUS = 1, SWITCH_STATE = 4, SWITCH_NEXT }; /* a name, then a tid and a priority */
enum { TASK_FIELDS = 1 };				     /* likewise */
enum { IN_INTERRUPT = 0x08 };
enum { USUAL_PRIORITY = 120 }; /* priorities are not kept, and without one a thread shows as real-time */

/* As Linux 4.4 had them, which Perfetto assumes of a trace that names no version. */
enum {
	STATE_RUNNABLE,
	STATE_SLEEPING,
	STATE_UNINTERRUPTIBLE,
	STATE_STOPPED = 4,
	STATE_DEAD = 16,
	STATE_PREEMPTED = 2048
};

/* The made-up threads are of one process. Its id is above all that recording/ gives, and one that the viewer
 * draws in grey. */
enum { FILLER_PID = 2100000008, BUNDLE_SIZE = 1 << 15 };

struct task {
	const char *name;
	int32_t tid;
};

/* When a thread was last on a CPU. */
struct last_run {
	uint64_t end;
	uint32_t cpu;
};

struct sched_writer {
	const struct overview *overview;
	struct destination *destination;
	uint64_t start_time;  /* before all events */
	struct buffer events; /* of the next bundle */
	uint32_t cpu;	      /* of that */
	uint32_t first_cpu;   /* of the recording */
	struct last_run *last_runs;
};

static void end_bundle(struct sched_writer *writer)
{
	struct buffer *out = &writer->destination->own.bytes;
	if (!writer->events.count)
		return;
	size_t packet = proto_begin(out, TRACE_PACKET), bundle = proto_begin(out, PACKET_FTRACE);
	proto_number(out, BUNDLE_CPU, writer->cpu);
	proto_number(out, BUNDLE_COMPLETE_SINCE, 0);
	buffer_add(out, writer->events.at, writer->events.count);
	proto_end(out, bundle);
	proto_end(out, packet);
	writer->events.count = 0;
	destination_spill(writer->destination);
}

static size_t begin_event(struct sched_writer *writer, uint32_t cpu, uint64_t time, struct task running)
{
	if (cpu != writer->cpu || writer->events.count > BUNDLE_SIZE)
		end_bundle(writer);
	writer->cpu = cpu;
	size_t event = proto_begin(&writer->events, BUNDLE_EVENT);
	proto_number(&writer->events, FTRACE_TIME, time);
	proto_number(&writer->events, FTRACE_TID, (uint64_t)running.tid);
	return event;
}

static void add_task(struct buffer *out, unsigned first_field, struct task task)
{
	proto_text(out, first_field, task.name);
	proto_number(out, first_field + 1, (uint64_t)task.tid);
	proto_number(out, first_field + 2, USUAL_PRIORITY);
}

static struct task task_of(const struct sched_writer *writer, const struct thread *thread)
{
	return (struct task){selection_thread_name(writer->overview->selection, thread),
			     thread->tid ? thread->shown_tid : 0};
}

static void add_switch(struct sched_writer *writer, uint32_t cpu, uint64_t time, struct task previous,
		       unsigned state, struct task next)
{
	struct buffer *out = &writer->events;
	size_t event = begin_event(writer, cpu, time, previous), fields = proto_begin(out, FTRACE_SWITCH);
	add_task(out, SWITCH_PREVIOUS, previous);
	proto_number(out, SWITCH_STATE, state);
	add_task(out, SWITCH_NEXT, next);
	proto_end(out, fields);
	proto_end(out, event);
}

/* Under a coarse clock a thread can come and go at one time. Such a run ends in the last wait that begins
 * then, and a longer one in the first. */
static unsigned state_after(const struct thread *thread, struct interval run)
{
	static const unsigned states[] = {[WAIT_SLEEPING] = STATE_SLEEPING,
					  [WAIT_UNINTERRUPTIBLE] = STATE_UNINTERRUPTIBLE,
					  [WAIT_STOPPED] = STATE_STOPPED,
					  [WAIT_PREEMPTED] = STATE_PREEMPTED,
					  [WAIT_NEW] = STATE_RUNNABLE};
	const struct wait *waits = thread->off_cpu.at;
	size_t count = thread->off_cpu.count;
	size_t next = run.start < run.end ? count_while(i, count, waits[i].start < run.end)
					  : count_while(i, count, waits[i].start <= run.end) - 1;
	if (next < count && waits[next].start == run.end)
		return states[waits[next].state];
	return thread->exited && thread->exited <= run.end ? STATE_DEAD : STATE_RUNNABLE;
}

static struct interval shown_part(const struct selection *selection, const struct sched_interval *interval)
{
	const struct thread *thread = interval->thread;
	struct interval span = thread->recording->schedule.span;
	uint64_t end = interval->end == UINT64_MAX && thread->exited ? thread->exited : interval->end;
	struct interval shown = {MAX(interval->start ? interval->start : thread->lifetime.start,
				     MAX(span.start, selection->from)),
				 MIN(end, MIN(span.end, selection->to))};
	bool is_selected = !thread->tid || selection_has_thread_at(selection, thread, shown.start) ||
			   selection_has_thread_at(selection, thread, shown.end);
	return is_selected ? shown : (struct interval){0};
}

static const char *filler_name(const struct selection *selection)
{
	return selection_is_all(selection) ? "[not recorded]" : "[not recorded or selected]";
}

static void list_filler(struct sched_writer *writer, struct task filler)
{
	perfetto_list_thread(
		&writer->destination->own.bytes, writer->start_time,
		(struct listed_thread){FILLER_PID, filler.tid, filler.name, .process_name = filler.name});
}

static void add_cpu(struct sched_writer *writer, const struct cpu *cpu, uint32_t number)
{
	const struct selection *selection = writer->overview->selection;
	const struct task filler = {filler_name(selection), FILLER_PID + 1 + (int32_t)number};
	const struct thread *last = NULL;
	struct interval run = {0};
	vector_each (interval, &cpu->intervals) {
		struct interval shown = shown_part(selection, interval);
		shown.start = MAX(shown.start, run.end);
		bool has_length = interval->start && interval->start != interval->end;
		if (!shown.end || shown.start > shown.end || (shown.start == shown.end && has_length))
			continue;
		struct task next = task_of(writer, interval->thread);
		if (last)
			add_switch(writer, number, run.end, task_of(writer, last), state_after(last, run),
				   run.end < shown.start ? filler : next);
		else
			list_filler(writer, filler);
		if (!last || run.end < shown.start)
			add_switch(writer, number, shown.start, filler, STATE_SLEEPING, next);
		last = interval->thread;
		run = shown;
		if (run.end > writer->last_runs[last->index].end)
			writer->last_runs[last->index] = (struct last_run){run.end, number};
	}
	if (last)
		add_switch(writer, number, run.end, task_of(writer, last), state_after(last, run), filler);
}

/* A thread runs on the CPU that it leaves next. */
static uint32_t cpu_at(const struct sched_writer *writer, const struct thread *thread, uint64_t time)
{
	size_t next = thread_waits_before(thread, time);
	return next < thread->off_cpu.count && thread->off_cpu.at[next].cpu
		       ? writer->first_cpu + thread->off_cpu.at[next].cpu - 1
		       : writer->last_runs[thread->index].cpu;
}

static void add_wakings(struct sched_writer *writer, const struct thread *thread)
{
	struct buffer *out = &writer->events;
	vector_each (wait, &thread->off_cpu) {
		if (!wait->waker || !selection_has_moment(writer->overview->selection, thread, wait->woken))
			continue;
		const struct thread *waker = writer->overview->set->threads.at[wait->waker - 1];
		/* Perfetto drops a wake-up that it meets after the switch to the thread. */
		uint64_t time = wait->woken - (wait->woken == wait->end && wait->woken > wait->start);
		size_t event =
			begin_event(writer, cpu_at(writer, waker, wait->woken), time, task_of(writer, waker));
		proto_number(out, FTRACE_FLAGS, wait->is_woken_by_interrupt ? IN_INTERRUPT : 0);
		size_t fields = proto_begin(out, FTRACE_WAKING);
		add_task(out, TASK_FIELDS, task_of(writer, thread));
		proto_end(out, fields);
		proto_end(out, event);
	}
}

static void add_recording(struct sched_writer *writer, const struct recording *recording)
{
	for (size_t cpu = 0; cpu < recording->cpus.count; cpu++)
		if (selection_has_cpu(writer->overview->selection, (int32_t)cpu))
			add_cpu(writer, &recording->cpus.at[cpu], writer->first_cpu + (uint32_t)cpu);
	vector_each (thread, &recording->set->threads)
		if ((*thread)->recording == recording && writer->last_runs[(*thread)->index].end &&
		    (*thread)->tid)
			add_wakings(writer, *thread);
}

/* Recordings that overlap in time cannot share CPU tracks, so a later one gets further numbers. */
static void add_recordings(struct sched_writer *writer)
{
	uint64_t end = 0;
	uint32_t cpu_count = 0;
	vector_each (each, &writer->overview->set->recordings) {
		const struct recording *recording = *each;
		if (!recording->has_switches || !recording->schedule.has_waits)
			continue;
		writer->first_cpu = recording->schedule.span.start < end ? cpu_count : 0;
		add_recording(writer, recording);
		cpu_count = MAX(cpu_count, writer->first_cpu + (uint32_t)recording->cpus.count);
		end = MAX(end, recording->schedule.span.end);
	}
}

/* A thread can be on a CPU's track although the selection left it no slice. Unless it is listed, the viewer
 * takes it for a process. */
static void list_remaining_threads(struct sched_writer *writer, const bool *is_listed)
{
	vector_each (each, &writer->overview->set->threads) {
		const struct thread *thread = *each, *first = thread->process->first_thread;
		if (is_listed[thread->index] || !writer->last_runs[thread->index].end || !thread->tid)
			continue;
		perfetto_list_thread(
			&writer->destination->own.bytes, writer->start_time,
			(struct listed_thread){thread->process->shown_pid, thread->shown_tid,
					       task_of(writer, thread).name,
					       is_listed[first->index] ? NULL : task_of(writer, first).name});
		destination_spill(writer->destination);
	}
}

static void add_end(struct sched_writer *writer, uint32_t cpu, uint64_t time, struct task task)
{
	size_t event = begin_event(writer, cpu, time, (struct task){0});
	size_t fields = proto_begin(&writer->events, FTRACE_FREE);
	add_task(&writer->events, TASK_FIELDS, task);
	proto_end(&writer->events, fields);
	proto_end(&writer->events, event);
}

/* This event ends a thread, and that of a first thread its process. Any later mention would make a new one,
 * so it follows the last switch on the same CPU. */
static void add_ends(struct sched_writer *writer, const bool *is_listed)
{
	const struct recording_set *set = writer->overview->set;
	AUTO_FREE struct interval *lifetimes = overview_lifetimes(set);
	vector_each (thread, &set->threads) {
		struct last_run *first = &writer->last_runs[(*thread)->process->first_thread->index];
		if (writer->last_runs[(*thread)->index].end > first->end)
			*first = writer->last_runs[(*thread)->index];
	}
	for (size_t i = set->threads.count; i--;) {
		struct task task = task_of(writer, set->threads.at[i]);
		if (!is_listed[i] || !lifetimes[i].end || lifetimes[i].end > writer->overview->selection->to)
			continue;
		add_end(writer, writer->last_runs[i].cpu, MAX(lifetimes[i].end, writer->last_runs[i].end),
			task);
	}
}

/* The viewer opens at the first ftrace event, which without context switches is a thread's exit. To end a
 * thread that never was changes nothing else. */
static void mark_start(struct sched_writer *writer)
{
	add_end(writer, writer->cpu, MAX(writer->start_time, writer->overview->selection->from),
		(struct task){"[start]", FILLER_PID - 1});
}

void perfetto_write_sched(const struct overview *overview, const bool *is_listed, uint64_t start_time,
			  struct destination *destination)
{
	AUTO_FREE struct last_run *last_runs =
		allocate_zeroed(overview->set->threads.count + 1, sizeof *last_runs);
	struct sched_writer writer = {overview, destination, start_time, .last_runs = last_runs};
	add_recordings(&writer);
	list_remaining_threads(&writer, is_listed);
	add_ends(&writer, is_listed);
	if (writer.events.count)
		mark_start(&writer);
	end_bundle(&writer);
	buffer_free(&writer.events);
}
