/* The fields come in the kernel's spelling or, if perf finds libtraceevent's plugin, in that one's:
 *
 *     prev_comm=app prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=sh next_pid=8 next_prio=120
 *     app:7 [120] S ==> sh:8 [120]
 */
#include "input/script/sched.h"

#include "input/script/words.h"

/* A name can hold anything, so the last match is the field. */
static const char *find_last(const char *text, const char *wanted)
{
	const char *last = NULL;
	for (const char *found; (found = strstr(text, wanted)); text = found + 1)
		last = found;
	return last;
}

static bool take_last_tid(const char *text, const char *key, int32_t *tid)
{
	const char *field = find_last(text, key), *digits = find_last(text, " [");
	if (field)
		return take_id(field + strlen(key), tid);
	while (digits && digits > text && is_digit(digits[-1]))
		digits--;
	return digits && take_id(digits, tid);
}

static enum wait_state state_before(const char *text, const char *arrow)
{
	while (arrow > text && !strchr(" =", arrow[-1]))
		arrow--;
	switch (*arrow) {
	case 'R': return WAIT_PREEMPTED;
	case 'D': return WAIT_UNINTERRUPTIBLE;
	case 'T':
	case 't': return WAIT_STOPPED;
	case 'X':
	case 'Z': return WAIT_DEAD;
	default: return WAIT_SLEEPING;
	}
}

static void read_switch(const char *text, struct sched_sample *sched)
{
	const char *arrow = strstr(text, " ==> ");
	if (!arrow || !take_last_tid(arrow, " next_pid=", &sched->other_tid)) {
		sched->event = SCHED_EVENT_CONTEXT_SWITCH;
		return;
	}
	sched->state = state_before(text, arrow);
	AUTO_FREE char *previous =
		sched->origin.tid == NO_ID ? format_text("%.*s", (int)(arrow - text), text) : NULL;
	if (previous && take_last_tid(previous, " prev_pid=", &sched->origin.tid)) /* its last switch */
		sched->origin.pid = NO_ID;
}

void script_sched_add_sample(struct builder *builder, const struct sampled_event *event,
			     const struct item *item)
{
	struct sched_sample sched = {event->sched_event, item->origin, item->has_period ? item->period : 0,
				     event->counts_time};
	if (sched.event == SCHED_EVENT_SWITCH)
		read_switch(item->text, &sched);
	else if (sched.event == SCHED_EVENT_WAKE && !take_last_tid(item->text, " pid=", &sched.other_tid))
		sched.event = SCHED_EVENT_NONE;
	sched_sample_add(builder, &sched);
}
