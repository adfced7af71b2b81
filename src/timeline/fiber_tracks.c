#include "timeline/fiber_tracks.h"

#include "symbols/name.h"
#include "symbols/program.h"

/* A server can start a fiber for each request, and no viewer opens so many tracks. So later fibers share
 * theirs: one that has ended gives its track up, and at the second limit so does the one that has waited
 * longest. */
enum { MOST_OWN_TRACKS = 256, MOST_TRACKS = 1024 };

/* Past any id that a kernel gives out. */
enum { FIRST_FIBER_TID = 1000000000 };

struct fiber_track {
	const struct thread *thread;
	struct track *unnamed; /* the same, until its first slice names it */
	uint32_t fiber;	       /* 0 while it is free */
	uint64_t time;	       /* of its last event */
	int32_t last_tid;      /* of the thread that ran it */
	bool has_ended;	       /* its first function has returned */

	bool is_suspended;
	uint16_t suspension;
	VECTOR(struct event) exits; /* those of the suspension, innermost first, which are held back */
};

struct fiber_host {
	struct fiber_track *own, *current;
	size_t exits_to_hold, entries_to_skip;
};

function_id suspended_function(struct functions *functions)
{
	static const char name[] = "[suspended]";
	return function_named(functions, NULL, name, strlen(name));
}

void fiber_tracks_init(struct fiber_tracks *filter, struct tracks *tracks, const bool *has_switches,
		       struct batch_sink next)
{
	*filter = (struct fiber_tracks){.tracks = tracks,
					.has_switches = has_switches,
					.suspended = suspended_function(&tracks->set->programs->functions)};
	timeline_init(&filter->out, next);
}

/* The clocks of two CPUs can differ by a little, and a track's time must not run backwards. */
static struct event *add(struct fiber_tracks *filter, struct fiber_track *track, struct event event)
{
	event.time = track->time = MAX(track->time, event.time);
	return timeline_add(&filter->out, event);
}

/* Ends the innermost `count` of the slices that were open at the suspension. */
static void release_exits(struct fiber_tracks *filter, struct fiber_track *track, size_t count)
{
	timeline_switch(&filter->out, track->thread);
	for (size_t i = 0; i < count; i++)
		add(filter, track, track->exits.at[i]);
}

static void abandon(struct fiber_tracks *filter, struct fiber_track *track)
{
	release_exits(filter, track, track->exits.count);
	track->exits.count = 0;
	track->is_suspended = false;
}

static void unbind(struct fiber_tracks *filter, struct fiber_track *track)
{
	abandon(filter, track);
	if (track->fiber)
		filter->by_fiber.at[track->fiber] = NULL;
	track->fiber = 0;
	track->has_ended = false;
}

static void bind(struct fiber_tracks *filter, struct fiber_track *track, uint32_t fiber)
{
	if (filter->by_fiber.at[fiber] == track)
		return;
	if (filter->by_fiber.at[fiber])
		unbind(filter, filter->by_fiber.at[fiber]);
	unbind(filter, track);
	filter->by_fiber.at[fiber] = track;
	track->fiber = fiber;
}

static struct fiber_track *find_shared_track(const struct fiber_tracks *filter, const struct process *process)
{
	struct fiber_track *oldest = NULL;
	for (size_t i = MOST_OWN_TRACKS; i < filter->of_fibers.count; i++) {
		struct fiber_track *track = filter->of_fibers.at[i];
		if (track->thread->process != process)
			continue;
		if (!track->fiber)
			return track;
		if (track->is_suspended && (!oldest || track->time < oldest->time))
			oldest = track;
	}
	return filter->of_fibers.count >= MOST_TRACKS ? oldest : NULL;
}

static struct fiber_track *track_for_new_fiber(struct fiber_tracks *filter, const struct thread *host)
{
	struct fiber_track *found = find_shared_track(filter, host->process);
	if (found)
		return found;
	struct track *track = tracks_add(filter->tracks, host);
	track->fiber = (unsigned)filter->of_fibers.count + 1;
	track->thread.shown_tid = FIRST_FIBER_TID + (int32_t)track->fiber;
	bool is_shared = track->fiber > MOST_OWN_TRACKS;
	tracks_name(filter->tracks, track, is_shared ? "fibers" : "fiber");
	found = NEW(struct fiber_track);
	*found = (struct fiber_track){.thread = &track->thread, .unnamed = is_shared ? NULL : track};
	vector_push(&filter->of_fibers, found);
	return found;
}

static void name_track(struct fiber_tracks *filter, struct fiber_track *track, function_id first)
{
	struct functions *functions = &filter->tracks->set->programs->functions;
	AUTO_FREE char *function = name_without(function_name(functions, first), NAME_DECORATIONS);
	AUTO_FREE char *name = format_text("fiber %u: %s", track->unnamed->fiber, function);
	tracks_name(filter->tracks, track->unnamed, name);
	track->unnamed = NULL;
}

static void suspend(struct fiber_tracks *filter, struct fiber_host *host, const struct thread *thread,
		    const struct event *event)
{
	struct fiber_track *track = host->current;
	if (event->fiber.slice_count < event->depth) /* the fiber that runs goes on, and only callees stop */
		return;
	if (track->has_ended && track != host->own) {
		unbind(filter, track);
		return;
	}
	bind(filter, track, event->fiber.number);
	track->time = MAX(track->time, event->time);
	track->last_tid = thread->tid;
	track->is_suspended = true;
	track->suspension = event->fiber.suspension;
	host->exits_to_hold = event->fiber.slice_count;
}

static void show_suspension(struct fiber_tracks *filter, struct fiber_track *track,
			    const struct thread *thread, size_t depth, uint64_t end)
{
	struct event slice = {
		.function = filter->suspended, .depth = event_depth(depth), .flags = EVENT_IS_NO_CALL};
	add(filter, track, slice);
	struct event *exit =
		add(filter, track, (struct event){end, .function = slice.function, slice.depth, EVENT_LEAVE});
	if (thread->tid != track->last_tid)
		batch_attach_arguments(
			&filter->out.batch, exit,
			(const struct argument[]){
				{"resumed_on_tid", ARGUMENT_COUNT, .number = (uint32_t)thread->tid}, {0}});
}

static void wake(struct fiber_tracks *filter, struct fiber_track *track, const struct thread *thread,
		 const struct event *event)
{
	size_t open = track->exits.count, resumed = event->fiber.slice_count, waited = MIN(open, resumed + 1);
	release_exits(filter, track, open - waited);
	show_suspension(filter, track, thread, waited, event->time);
	if (waited > resumed)
		add(filter, track, track->exits.at[open - waited]);
	track->exits.count = 0;
	track->is_suspended = false;
}

static void resume(struct fiber_tracks *filter, struct fiber_host *host, const struct thread *thread,
		   const struct event *event)
{
	const struct fiber_switch *fiber = &event->fiber;
	struct fiber_track *track = filter->by_fiber.at[fiber->number];
	if (!track) {
		track = fiber->is_thread_stack ? host->own : track_for_new_fiber(filter, thread);
		bind(filter, track, fiber->number);
	}
	if (track->is_suspended && track->suspension == fiber->suspension &&
	    fiber->slice_count <= track->exits.count) {
		wake(filter, track, thread, event);
		host->entries_to_skip = fiber->slice_count;
	} else {
		abandon(filter, track);
	}
	host->current = track;
}

static void take_event(struct fiber_tracks *filter, struct fiber_host *host, const struct thread *thread,
		       const struct event *event, const struct batch *batch)
{
	struct fiber_track *track = host->current;
	if (event->kind == EVENT_SUSPEND || event->kind == EVENT_RESUME) {
		if (event->flags & EVENT_IS_OF_GUEST) /* it stays under its VM entry */
			return;
		vector_extend_to(&filter->by_fiber, event->fiber.number + 1U);
		(event->kind == EVENT_SUSPEND ? suspend : resume)(filter, host, thread, event);
		timeline_switch(&filter->out, host->current->thread);
	} else if (host->exits_to_hold && event->kind == EVENT_LEAVE) {
		host->exits_to_hold--;
		vector_push(&track->exits, bare_event(*event, 0));
	} else if (host->entries_to_skip && event->kind == EVENT_ENTER) {
		host->entries_to_skip--;
	} else {
		if (track->unnamed && event->kind == EVENT_ENTER)
			name_track(filter, track, event->function);
		if (event->kind == EVENT_LEAVE && !event->depth && !(event->flags & EVENT_IS_NO_RETURN))
			track->has_ended = track->fiber;
		batch_adopt_arguments(&filter->out.batch, add(filter, track, *event), batch);
	}
}

static struct fiber_host *host_of(struct fiber_tracks *filter, const struct thread *thread)
{
	vector_extend_to(&filter->hosts, thread->index + 1);
	struct fiber_host *host = &filter->hosts.at[thread->index];
	if (!host->own) {
		host->own = host->current = NEW(struct fiber_track);
		host->own->thread = thread;
	}
	return host;
}

static void take(void *context, struct batch *batch)
{
	struct fiber_tracks *filter = context;
	if (!*filter->has_switches) {
		filter->out.sink.take(filter->out.sink.context, batch);
		return;
	}
	vector_each (span, &batch->spans) {
		struct fiber_host *host = host_of(filter, span->thread);
		timeline_switch(&filter->out, host->current->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(filter, host, span->thread, &batch->events.at[i], batch);
	}
}

struct batch_sink fiber_tracks_sink(struct fiber_tracks *filter)
{
	return (struct batch_sink){take, filter};
}

static void finish_track(struct fiber_tracks *filter, struct fiber_track *track)
{
	abandon(filter, track);
	vector_free(&track->exits);
	free(track);
}

void fiber_tracks_finish(struct fiber_tracks *filter)
{
	vector_each (host, &filter->hosts)
		if (host->own)
			finish_track(filter, host->own);
	vector_each (track, &filter->of_fibers)
		finish_track(filter, *track);
	timeline_flush(&filter->out);
	timeline_deinit(&filter->out);
	vector_free(&filter->hosts);
	vector_free(&filter->by_fiber);
	vector_free(&filter->of_fibers);
}
