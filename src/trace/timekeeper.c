#include "trace/timekeeper.h"

#include "recording/guests.h"

/* Nanoseconds an instruction, until the trace shows the real pace. */
static const double first_guess_of_pace = 0.3;

static uint64_t now(const struct timekeeper *keeper)
{
	return trace_look_up_time(keeper->settings, keeper->interpolation.anchor.time);
}

static COLD void switch_by_clock(struct timekeeper *, struct flow *);

/* NULL if nothing is known of the guest. */
static const struct thread *guest_thread(const struct timekeeper *keeper)
{
	const struct vcpu *vcpu = keeper->thread->vcpu;
	return keeper->guest_interval ? keeper->guest_interval->thread : vcpu ? vcpu->unknown_thread : NULL;
}

static void update_view(struct timekeeper *keeper, struct flow *flow)
{
	const struct thread *thread =
		flow->is_in_guest && guest_thread(keeper) ? guest_thread(keeper) : keeper->thread;
	const struct recording *recording = thread->recording;
	const struct patched_sites *sites = &flow->cache->graph->sites;
	size_t made = count_while(i, sites->times.count, sites->times.at[i] <= now(keeper));
	struct code_view view = {.user = space_view_at(thread->process->space, now(keeper)),
				 .kernel = space_view_at(recording->kernel, now(keeper)),
				 .patches = &recording->patches,
				 .patch_time = made ? sites->times.at[made - 1] : 0,
				 .architecture = flow->cache->view.architecture};
	uint64_t next_patch = made < sites->times.count ? sites->times.at[made] : UINT64_MAX;
	keeper->view_end = MIN(next_patch, MIN(space_view_end(view.user), space_view_end(view.kernel)));
	block_cache_set_view(flow->cache, view);
}

void timekeeper_pass_boundary(struct timekeeper *keeper, struct flow *flow, struct anchor next)
{
	struct transfer *transfers = flow->chunk->transfers.at;
	bool is_waiting = flow->state != FLOW_FOLLOWING, has_left_cpu = next.time > keeper->interval_end;
	/* The clock may next be read long after the thread has left the CPU. Its last transfers came before.
	 */
	if (has_left_cpu && is_waiting)
		interpolation_anchor(&keeper->interpolation, transfers, flow_transfer_count(flow),
				     (struct anchor){keeper->interval_end, next.instructions, next.cycles},
				     true);
	interpolation_anchor(&keeper->interpolation, transfers, flow_transfer_count(flow), next, is_waiting);
	if (has_left_cpu && flow->state == FLOW_ADDRESSES_ONLY)
		switch_by_clock(keeper, flow);
	if (next.time >= keeper->view_end && keeper->thread)
		update_view(keeper, flow);
}

void timekeeper_report_frequency(struct timekeeper *keeper, struct flow *flow)
{
	if (flow->state != FLOW_FOLLOWING || keeper->megahertz == keeper->reported_megahertz)
		return;
	keeper->reported_megahertz = keeper->megahertz;
	flow_add_transfer(flow, TRANSFER_MARK, MARK_FREQUENCY, keeper->megahertz);
}

static void end_segment(struct flow *flow)
{
	struct chunk *chunk = flow->chunk;
	flow->segment_start = flow_transfer_count(flow);
	if (!chunk->segments.count)
		return;
	struct segment *last = &vector_last(&chunk->segments);
	last->count = flow->segment_start - last->first;
	last->range_count = chunk->ranges.count - last->first_range;
	chunk->segments.count -= !last->count;
}

/* NULL unless the trace names a thread that the recording knows. A kernel that does not keep the id leaves it
 * 0, so the idle thread is known only from context switch records. */
static const struct thread *named_thread(const struct timekeeper *keeper)
{
	const struct chunk_place *place = keeper->place;
	return keeper->named_tid > 0 ? recording_thread(place->recording, keeper->named_tid,
							place->stream->cpu, now(keeper))
				     : NULL;
}

/* For a time in which no context switch was recorded: the thread that perf names for the buffer, or else the
 * first one that was traced on its CPU. */
static const struct thread *thread_of_stream(const struct timekeeper *keeper)
{
	const struct recording *recording = keeper->place->recording;
	const struct trace_stream *stream = keeper->place->stream;
	if (named_thread(keeper))
		return named_thread(keeper);
	if (stream->tid < 0 && stream->cpu >= 0 && (size_t)stream->cpu < recording->cpus.count)
		vector_each (interval, &recording->cpus.at[stream->cpu].intervals)
			if (interval->thread->starts_trace)
				return interval->thread;
	return recording_thread(recording, stream->tid, stream->cpu, now(keeper));
}

static void begin_segment(struct timekeeper *keeper, struct flow *flow, const struct sched_interval *interval)
{
	const struct chunk_place *place = keeper->place;
	end_segment(flow);
	if (interval != keeper->interval || !flow->is_in_guest)
		keeper->guest_interval = NULL;
	keeper->interval = interval;
	keeper->interval_end = interval ? interval->end : UINT64_MAX;
	keeper->thread = interval ? interval->thread : thread_of_stream(keeper);
	keeper->reported_megahertz = 0;
	vector_push(&flow->chunk->segments,
		    (struct segment){.thread = keeper->thread,
				     .interval = interval,
				     .time = place->recording->trace.has_time ? now(keeper) : 0,
				     .first = flow->segment_start,
				     .first_range = flow->chunk->ranges.count});
}

/* Another thread goes on from here, while tracing stays on. */
static void hand_over(struct timekeeper *keeper, struct flow *flow, const struct sched_interval *interval)
{
	uint64_t address = flow->block->address + flow->bias;
	struct transfer *pause = flow_add_transfer(flow, TRANSFER_PAUSE, PAUSE_UNTRACED_CODE, address);
	function_id function = pause->function;
	pause->function = FUNCTION_NONE;
	flow_end_range(flow, RANGE_STOPS, RANGE_HAS_NO_EXIT);
	begin_segment(keeper, flow, interval);
	update_view(keeper, flow);
	flow_add_transfer(flow, TRANSFER_RESUME, flow->walks_no_code ? RESUME_IN_SAME_FRAME : 0, address)
		->function = function;
}

/* Changes threads by the context switch records alone, where the kernel's switch instruction was not seen. */
static COLD void switch_by_clock(struct timekeeper *keeper, struct flow *flow)
{
	const struct sched_interval *interval =
		recording_sched_interval(keeper->place->recording, keeper->place->stream->cpu, now(keeper));
	if (keeper->interval && interval > keeper->interval && interval->start <= now(keeper))
		hand_over(keeper, flow, interval);
	else
		update_view(keeper, flow);
}

void timekeeper_find_thread(struct timekeeper *keeper, struct flow *flow)
{
	if (flow->is_in_guest) /* whatever the clock says, the host has not run */
		return;
	const struct recording *recording = keeper->place->recording;
	int32_t cpu = keeper->place->stream->cpu;
	bool is_named = named_thread(keeper);
	const struct sched_interval *interval =
		recording->trace.has_time && !is_named ? recording_sched_interval(recording, cpu, now(keeper))
						       : NULL;
	bool may_have_migrated = is_named || (cpu >= 0 && !recording->has_switches);
	if (keeper->has_switched && !is_named &&
	    interval < keeper->interval) /* the clock lags behind the switch instruction */
		interval = keeper->interval;
	if (!flow->chunk->segments.count || interval != keeper->interval || may_have_migrated ||
	    recording->trace.is_paused_by_events)
		begin_segment(keeper, flow, interval);
	update_view(keeper, flow);
}

void timekeeper_name_thread(struct timekeeper *keeper, struct flow *flow, int32_t tid)
{
	if (tid == keeper->named_tid)
		return;
	keeper->named_tid = tid;
	if (flow->state == FLOW_FOLLOWING && named_thread(keeper) && named_thread(keeper) != keeper->thread)
		hand_over(keeper, flow, NULL);
	else if (flow->state != FLOW_FOLLOWING && flow->state != FLOW_INTERRUPTED)
		flow_pause(flow, NULL, false); /* the gap, if any, was the last thread's */
}

void timekeeper_resume(struct timekeeper *keeper, struct flow *flow)
{
	const struct trace_settings *settings = keeper->settings;
	timekeeper_find_thread(keeper, flow);
	keeper->interpolation.has_waited = settings->has_time && !settings->has_cycles;
}

/* Whether the switch instruction that begins an interval is yet to run at `time`, which may lag. It is over
 * once the thread has written a record itself. Without such a record, the nearer switch is the likelier. */
static bool may_be_arriving(uint64_t time, const struct cpu *cpu, const struct sched_interval *interval)
{
	size_t index = (size_t)(interval - cpu->intervals.at);
	uint64_t confirmed = index < cpu->confirmed.count ? cpu->confirmed.at[index] : 0;
	if (time < MAX(interval->start, confirmed))
		return true;
	return index && confirmed <= interval->start && time - interval->start < interval[1].start - time;
}

/* The interval that starts at the switch instruction that has just run. The kernel records a switch before
 * that instruction, but the trace's clock may not have got there yet. */
static const struct sched_interval *interval_beginning_at(uint64_t time, const struct cpu *cpu,
							  const struct sched_interval *current,
							  bool has_switched)
{
	const struct sched_interval *intervals = cpu->intervals.at;
	size_t begun = count_while(i, cpu->intervals.count, intervals[i].start <= time);
	if (intervals + begun > current + 1)
		return &intervals[begun - 1];
	if (current == &vector_last(&cpu->intervals))
		return current;
	return !has_switched && may_be_arriving(time, cpu, current) ? current : current + 1;
}

static void switch_threads(struct timekeeper *keeper, struct flow *flow)
{
	if (!keeper->interval || !keeper->place->recording->has_switches)
		return;
	const struct cpu *cpu = &keeper->place->recording->cpus.at[keeper->place->stream->cpu];
	const struct sched_interval *interval =
		interval_beginning_at(now(keeper), cpu, keeper->interval, keeper->has_switched);
	struct segment *last = &vector_last(&flow->chunk->segments);
	if (interval == keeper->interval && (keeper->has_switched || interval == cpu->intervals.at))
		return;
	if (interval == keeper->interval) { /* the chunk began between the record and the instruction */
		last->interval = interval - 1;
		last->thread = last->interval->thread;
	}
	keeper->has_switched = true;
	hand_over(keeper, flow, interval);
}

/* A guest's thread may go on under another thread of the host, so its runs start segments, which the merge
 * puts in order of time. */
static void begin_guest_thread(struct timekeeper *keeper, struct flow *flow)
{
	const struct thread *thread = guest_thread(keeper);
	if (keeper->guest_interval) {
		begin_segment(keeper, flow, keeper->interval);
		vector_last(&flow->chunk->segments).time = MAX(now(keeper), keeper->guest_interval->start);
		flow_add_transfer(flow, TRANSFER_VM_ENTRY, true, 0)->function = FUNCTION_NONE;
	}
	keeper->guest_name = thread_name_at(thread, now(keeper));
	flow_begin_guest_thread(flow, thread);
}

/* In the guest's kernel, a switch that has only just been recorded is yet to be carried out. */
static void find_guest_interval(struct timekeeper *keeper, bool is_in_kernel)
{
	enum { LONGEST_SWITCH = 50 * 1000 };
	const struct vcpu *vcpu = keeper->thread->vcpu;
	const struct sched_interval *last = keeper->guest_interval,
				    *interval = keeper->settings->has_time
							? recording_sched_interval(vcpu->guest, vcpu->number,
										   now(keeper))
							: NULL;
	bool is_switching = last && is_in_kernel && interval == last + 1 &&
			    now(keeper) < interval->start + LONGEST_SWITCH;
	if (!last || (interval > last && !is_switching))
		keeper->guest_interval = interval;
	keeper->has_guest_switched =
		!is_in_kernel || (keeper->has_guest_switched && keeper->guest_interval == last);
}

static bool is_guest_thread_current(const struct timekeeper *keeper, const struct flow *flow)
{
	return flow->guest_thread == guest_thread(keeper) &&
	       keeper->guest_name == thread_name_at(flow->guest_thread, now(keeper));
}

/* If the guest's threads were recorded, code that is missing makes a gap, as in the host. */
static void start_in_guest(struct timekeeper *keeper, struct flow *flow)
{
	uint64_t address = flow->start_address;
	bool is_known = keeper->thread->vcpu && !flow->walks_no_code;
	if (is_known) {
		find_guest_interval(keeper, is_kernel_address(address));
		update_view(keeper, flow);
	}
	if (!is_known || (!keeper->guest_interval && flow_lacks_code(flow, address))) {
		flow_skip_guest_code(flow, address);
	} else if (!is_guest_thread_current(keeper, flow)) {
		flow_end_guest_thread(flow, GUEST_WAITS);
		begin_guest_thread(keeper, flow);
	}
}

/* Another thread of the guest goes on from here. An unknown one has a stack that is yet to be found out. */
static void hand_over_in_guest(struct timekeeper *keeper, struct flow *flow)
{
	struct block *block = flow->block;
	flow_end_guest_thread(flow, keeper->guest_interval ? GUEST_WAITS : GUEST_IS_LOST);
	update_view(keeper, flow);
	begin_guest_thread(keeper, flow);
	flow->state = FLOW_FOLLOWING;
	flow->block = block;
	flow_add_transfer(flow, TRANSFER_RESUME, 0, block->address + flow->bias);
}

static void listen_in_guest(struct timekeeper *keeper, struct flow *flow, enum flow_event event)
{
	const struct vcpu *vcpu = keeper->thread->vcpu;
	if (event == FLOW_WILL_START_IN_GUEST) {
		start_in_guest(keeper, flow);
	} else if (event == FLOW_SWITCHES_THREADS) {
		if (keeper->guest_interval)
			keeper->guest_interval =
				interval_beginning_at(now(keeper), &vcpu->guest->cpus.at[vcpu->number],
						      keeper->guest_interval, keeper->has_guest_switched);
		keeper->has_guest_switched = true;
		if (!keeper->guest_interval || !is_guest_thread_current(keeper, flow))
			hand_over_in_guest(keeper, flow);
	} else if (event == FLOW_WILL_LEAVE_KERNEL) {
		find_guest_interval(keeper, false);
		if (!is_guest_thread_current(keeper, flow))
			hand_over_in_guest(keeper, flow);
	}
	update_view(keeper, flow);
}

static void listen_to_flow(void *listener, struct flow *flow, enum flow_event event)
{
	struct timekeeper *keeper = listener;
	if (unlikely(flow->is_in_guest))
		listen_in_guest(keeper, flow, event);
	else if (event == FLOW_SWITCHES_THREADS)
		switch_threads(keeper, flow);
	else if (event == FLOW_WILL_LEAVE_KERNEL)
		switch_by_clock(keeper, flow);
	else if (event == FLOW_WILL_CHANGE_PRIVILEGE)
		update_view(keeper, flow);
	else
		timekeeper_resume(keeper, flow);
}

void timekeeper_init(struct timekeeper *keeper, struct flow *flow)
{
	const struct chunk_place *place = &flow->chunk->place;
	const struct trace_settings *settings = &place->recording->trace;
	*keeper = (struct timekeeper){.place = place,
				      .named_tid = -1,
				      .settings = settings,
				      .interval_end = UINT64_MAX,
				      .view_end = UINT64_MAX};
	interpolation_init(&keeper->interpolation, place->time, settings->has_time ? first_guess_of_pace : 1);
	if (flow->cache->graph->options.counts_code) {
		keeper->interpolation.counter = &flow->cache->counter;
		block_counter_start(&flow->cache->counter, &flow->instructions,
				    &flow->cache->graph->counted_blocks);
	}
	flow->notify = listen_to_flow;
	flow->listener = keeper;
}

void timekeeper_finish(struct timekeeper *keeper, struct flow *flow)
{
	timekeeper_set_time(keeper, flow, interpolation_estimate(&keeper->interpolation, flow->instructions),
			    0);
	flow_end_range(flow, RANGE_STOPS, RANGE_HAS_NO_EXIT);
	end_segment(flow);
	flow->chunk->transfers.count = flow_transfer_count(flow);
}
