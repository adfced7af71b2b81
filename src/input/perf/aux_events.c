#include "input/perf/aux_events.h"

struct reported_counter {
	struct origin origin;
	uint32_t counter;
	size_t event; /* in the file's list */
};

struct aux_action {
	struct origin origin;
	bool pauses;
};

void aux_events_add_counter(struct aux_events *aux, const struct perf_events *events,
			    const struct perf_event *event, struct origin origin, uint64_t counter)
{
	if (event && counter < 64)
		vector_push(&aux->counters, (struct reported_counter){origin, (uint32_t)counter,
								      (size_t)(event - events->list.at)});
}

void aux_events_add_action(struct aux_events *aux, const struct perf_event *event, struct origin origin)
{
	if (event->aux_action & (AUX_ACTION_PAUSE | AUX_ACTION_RESUME))
		vector_push(&aux->actions, (struct aux_action){origin, event->aux_action & AUX_ACTION_PAUSE});
}

static int32_t buffer_of(const struct recording *recording, struct origin origin)
{
	return recording->streams.at[0].cpu == NO_CPU ? origin.tid : origin.cpu;
}

static void set_up_pebs(const struct aux_events *aux, const struct perf_events *events,
			struct recording *recording)
{
	struct pebs_setup *pebs = &recording->pebs;
	struct map numbers = {0}; /* plus one, by the index in the file's list */
	vector_each (event, &events->list) {
		if (!perf_event_has(event, ATTR_AUX_OUTPUT))
			continue;
		vector_push(&pebs->events,
			    (struct pebs_event){event->index_in_set,
						perf_event_has(event, ATTR_FREQ) ? 0 : event->period});
		map_put(&numbers, (size_t)(event - events->list.at), 0)->value = pebs->events.count;
	}
	vector_each (reported, &aux->counters) {
		uint32_t number = (uint32_t)map_get(&numbers, reported->event, 0);
		if (number)
			vector_push(&pebs->assignments,
				    (struct counter_assignment){buffer_of(recording, reported->origin),
								reported->counter, reported->origin.time,
								number - 1});
	}
	pebs_setup_finish(pebs);
	map_free(&numbers);
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct aux_action *)left)->origin.time,
		       ((const struct aux_action *)right)->origin.time);
}

/* The packets of a pause are those of any system call or context switch, so only the samples tell. An event
 * that resumes a running trace does nothing. */
static void find_holes(struct aux_events *aux, const struct perf_events *events, struct recording *recording)
{
	enum { RUNNING = 1, PAUSED };
	unsigned actions = 0;
	vector_each (event, &events->list)
		actions |= event->aux_action;
	recording->trace.has_holes |= recording->trace.is_paused_by_events = actions;

	struct map states = {0}; /* by buffer */
	vector_sort(&aux->actions, by_time);
	vector_each (action, &aux->actions) {
		struct origin origin = action->origin;
		struct map_entry *state = map_put(&states, (uint32_t)buffer_of(recording, origin), 0);
		bool was_paused = state->value ? state->value == PAUSED : actions & AUX_ACTION_START_PAUSED;
		struct thread *thread = recording_thread(recording, origin.tid, origin.cpu, origin.time);
		if (thread && (action->pauses || was_paused))
			vector_push(&thread->untraced_times, origin.time);
		state->value = action->pauses ? PAUSED : RUNNING;
	}
	map_free(&states);
}

void aux_events_finish(struct aux_events *aux, const struct perf_events *events, struct recording *recording)
{
	if (recording->streams.count) {
		set_up_pebs(aux, events, recording);
		find_holes(aux, events, recording);
	}
	vector_free(&aux->counters);
	vector_free(&aux->actions);
}
