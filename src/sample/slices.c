#include "sample/slices.h"

static void show_mark_or_counter(struct slicer *slicer, struct slicing *slicing,
				 const struct queued_sample *sample, size_t depth)
{
	struct timeline *timeline = slicing->timeline;
	slicer->now = MAX(slicer->now, sample->time);
	struct event event = {
		.time = slicer->now, .function = sample->role->name, .depth = event_depth(depth)};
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

void slices_release_held(struct slicer *slicer, struct slicing *slicing, uint64_t time, size_t depth)
{
	while (slicer->released < slicer->held.count && slicer->held.at[slicer->released].time <= time)
		show_mark_or_counter(slicer, slicing, &slicer->held.at[slicer->released++], depth);
	if (slicer->released == slicer->held.count)
		slicer->released = slicer->held.count = 0;
}

void slices_leave_down_to(struct slicer *slicer, struct slicing *slicing, size_t depth, uint64_t time)
{
	if (depth >= slicer->open_count)
		return;
	time = slices_advance(slicer, slicing, time);
	struct timeline *timeline = slicing->timeline;
	const function_id *stack = slicer->stack.at;
	for (size_t open = slicer->open_count; open > depth; open--)
		slices_add_event(timeline, EVENT_LEAVE, time, stack[open - 1], open - 1);
	slicer->open_count = depth;
}

void slices_enter(struct slicer *slicer, struct slicing *slicing, const function_id *stack, size_t depth,
		  size_t common, uint64_t time)
{
	slices_leave_down_to(slicer, slicing, common, time);
	time = slices_advance(slicer, slicing, time);
	slicer->stack.count = common;
	vector_append(&slicer->stack, stack + common, depth - common);
	struct timeline *timeline = slicing->timeline;
	for (size_t open = slicer->open_count; open < depth; open++)
		slices_add_event(timeline, EVENT_ENTER, time, stack[open], open)->flags = EVENT_IS_NO_CALL;
	slicer->open_count = depth;
}

void slices_show_wait(struct slicer *slicer, struct slicing *slicing, const struct wait *wait,
		      struct interval shown, bool has_stack)
{
	size_t depth = slicer->open_count;
	unsigned flags = EVENT_IS_NO_CALL | (unsigned)wait->state << EVENT_CAUSE_SHIFT |
			 (depth && !has_stack ? EVENT_IS_INFERRED : 0);
	uint64_t start = slices_advance(slicer, slicing, shown.start);
	slices_add_event(slicing->timeline, EVENT_ENTER, start, FUNCTION_OFF_CPU, depth)->flags =
		(uint8_t)flags;
	slices_release_held(slicer, slicing, shown.end - 1, depth + 1);
	slicer->now = MAX(slicer->now, shown.end);
	slices_add_event(slicing->timeline, EVENT_LEAVE, slicer->now, FUNCTION_OFF_CPU, depth);
}
