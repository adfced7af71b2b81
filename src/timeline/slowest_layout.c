/* The calls arrive in order of time, and may overlap. Each goes to a track of its own, which the thread
 * sorter puts in order of rank; all those are then shown as the first. */
#include "timeline/slowest_layout.h"

#include "base/text.h"
#include "symbols/name.h"
#include "symbols/program.h"

/* The space between two calls is this part of their mean duration. */
enum { SPACING = 32 };

struct layout_place {
	struct ranked_call call;
	struct track *sorted, *shown;
	function_id heading;
};

struct layout_source {
	VECTOR(struct event) open;  /* the entries of the slices */
	struct layout_place *place; /* of the call that is open, or NULL */
};

static void show_on_one_track(void *context, struct batch *batch)
{
	struct slowest_layout *layout = context;
	vector_each (span, &batch->spans)
		span->thread =
			&layout->places.at[span->thread->index - layout->places.at->sorted->thread.index]
				 .shown->thread;
	if (layout->next.take)
		layout->next.take(layout->next.context, batch);
}

static void sort(void *context, struct batch *batch)
{
	struct slowest_layout *layout = context;
	if (!thread_sorter_hold(layout->sorter, batch))
		show_on_one_track(layout, batch);
}

static void add_shown_track(struct slowest_layout *layout, struct layout_place *place, uint64_t start)
{
	struct track *track = place->shown = tracks_add(layout->tracks, place->call.thread);
	const struct thread *first = &layout->places.at->shown->thread;
	const struct track *fiber = track_of(layout->tracks->set, place->call.thread);
	track->thread.index = first->index;
	track->thread.shown_tid = first->shown_tid;
	track->thread.process = first->process;
	track->fiber = fiber ? fiber->fiber : 0;
	track->shift = place->call.start - start;
	tracks_name(layout->tracks, track, "slowest calls");

	/* The sorter goes by first appearance. */
	timeline_switch(&layout->unsorted, &place->sorted->thread);
	timeline_add(&layout->unsorted, (struct event){.time = start, .kind = EVENT_WORK});
}

void slowest_layout_init(struct slowest_layout *layout, const struct call_filter *calls,
			 struct tracks *tracks, uint64_t start_time, struct batch_sink next)
{
	*layout = (struct slowest_layout){.tracks = tracks, .next = next};
	layout->sorter = thread_sorter_new((struct batch_sink){show_on_one_track, layout});
	timeline_init(&layout->unsorted, (struct batch_sink){sort, layout});
	uint64_t sum = 0, start = start_time;
	vector_each (call, &calls->ranked) {
		vector_push(&layout->places, (struct layout_place){*call, tracks_add(tracks, call->thread)});
		sum += call->duration;
	}
	vector_each (place, &layout->places) {
		add_shown_track(layout, place, start);
		start += place->call.duration + sum / layout->places.count / SPACING + 1;
	}
}

static struct event *add(struct slowest_layout *layout, const struct layout_place *place, struct event event,
			 uint64_t time)
{
	event.time = time - place->shown->shift;
	event.depth = event_depth(event.depth + 1U);
	return timeline_add(&layout->unsorted, event);
}

static function_id name_heading(const struct slowest_layout *layout, const struct layout_place *place)
{
	struct functions *functions = &layout->tracks->set->programs->functions;
	AUTO_FREE char *function =
		name_without(function_name(functions, place->call.function), NAME_DECORATIONS);
	AUTO_FREE char *name = format_text("#%td: %s, %s", place - layout->places.at + 1,
					   show_duration(place->call.duration).text, function);
	return function_named(functions, NULL, name, strlen(name));
}

static void begin_call(struct slowest_layout *layout, struct layout_source *source, size_t rank)
{
	struct layout_place *place = source->place = &layout->places.at[rank - 1];
	const struct ranked_call *call = &place->call;
	AUTO_FREE char *window = format_text("--time=%s,%s", show_time(call->start).text,
					     show_time(call->start + call->duration).text);
	const struct argument arguments[] = {
		{"rank", ARGUMENT_COUNT, .number = rank},
		{"pid", ARGUMENT_COUNT, .number = (uint32_t)call->thread->process->pid},
		{"tid", ARGUMENT_COUNT, .number = (uint32_t)call->thread->tid},
		{"window", ARGUMENT_TEXT, .text = window},
		{0},
	};
	place->heading = name_heading(layout, place);
	timeline_switch(&layout->unsorted, &place->sorted->thread);
	struct event *heading =
		add(layout, place, (struct event){.function = place->heading, .flags = EVENT_IS_NO_CALL},
		    call->start);
	heading->depth = 0;
	batch_attach_arguments(&layout->unsorted.batch, heading, arguments);
	vector_each (caller, &source->open)
		add(layout, place, *caller, call->start);
}

static void end_call(struct slowest_layout *layout, struct layout_source *source, uint64_t time)
{
	for (size_t i = source->open.count; i--;) {
		const struct event *caller = &source->open.at[i];
		add(layout, source->place,
		    (struct event){.function = caller->function, caller->depth, EVENT_LEAVE}, time);
	}
	add(layout, source->place, (struct event){.function = source->place->heading, .kind = EVENT_LEAVE},
	    time)
		->depth = 0;
	source->place = NULL;
}

static void take_event(struct slowest_layout *layout, struct layout_source *source, const struct event *event,
		       const struct batch *batch)
{
	if (event->kind == EVENT_CALL_BEGIN)
		begin_call(layout, source, event->value);
	else if (source->place && event->kind == EVENT_CALL_END)
		end_call(layout, source, event->time);
	else if (source->place)
		batch_adopt_arguments(&layout->unsorted.batch,
				      add(layout, source->place, *event, event->time), batch);

	if (event->kind == EVENT_ENTER)
		vector_push(&source->open, bare_event(*event, 0));
	else if (event->kind == EVENT_LEAVE)
		source->open.count--;
}

static void take(void *context, struct batch *batch)
{
	struct slowest_layout *layout = context;
	vector_each (span, &batch->spans) {
		vector_extend_to(&layout->sources, span->thread->index + 1);
		struct layout_source *source = &layout->sources.at[span->thread->index];
		if (source->place)
			timeline_switch(&layout->unsorted, &source->place->sorted->thread);
		for (size_t i = span->first; i < span->first + span->count; i++)
			take_event(layout, source, &batch->events.at[i], batch);
	}
}

struct batch_sink slowest_layout_sink(struct slowest_layout *layout)
{
	return (struct batch_sink){take, layout};
}

bool slowest_layout_finish(struct slowest_layout *layout, struct error *error)
{
	timeline_flush(&layout->unsorted);
	timeline_deinit(&layout->unsorted);
	thread_sorter_finish(layout->sorter);
	bool is_fine = thread_sorter_check(layout->sorter, error);
	thread_sorter_free(layout->sorter);
	vector_each (source, &layout->sources)
		vector_free(&source->open);
	vector_free(&layout->sources);
	vector_free(&layout->places);
	return is_fine;
}
