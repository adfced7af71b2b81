#include "convert/last_calls.h"

struct last_calls {
	size_t wanted;
	struct heap starts;
};

static void take(void *context, struct batch *batch)
{
	struct last_calls *last = context;
	vector_each (event, &batch->events) {
		if (event->kind != EVENT_ENTER || event->flags & EVENT_IS_NO_CALL)
			continue;
		heap_push(&last->starts, (struct heap_item){event->time});
		if (last->starts.count > last->wanted)
			heap_pop(&last->starts);
	}
}

bool plan_last_calls(struct plan *plan, struct progress_display display, struct error *error)
{
	struct last_calls last = {plan->options->last_calls};
	if (!last.wanted)
		return true;
	if (!plan->settings.has_calls)
		return fail_usage(
			error,
			"%s: --last counts calls, and samples show none; give a time, such as --time=-10ms,",
			plan->set->recordings.at[0]->name);
	struct passes passes;
	passes_init(&passes, plan, plan->set->programs->pool, display);
	bool is_fine = passes_preview(&passes, "Counting calls", (struct batch_sink){take, &last}, error);
	passes_deinit(&passes);
	if (last.starts.count == last.wanted)
		plan->selection.from = MAX(plan->selection.from, last.starts.at[0].key);
	vector_free(&last.starts);
	return is_fine;
}
