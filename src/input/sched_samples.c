#include "input/sched_samples.h"

#include "base/text.h"

enum sched_event sched_event_named(const char *name)
{
	static const struct {
		const char *name;
		enum sched_event event;
	} known[] = {
		{"sched:sched_switch", SCHED_EVENT_SWITCH}, {"sched:sched_waking", SCHED_EVENT_WAKE},
		{"sched:sched_wakeup", SCHED_EVENT_WAKE},   {"context-switches", SCHED_EVENT_CONTEXT_SWITCH},
		{"cs", SCHED_EVENT_CONTEXT_SWITCH},	    {"offcpu-time", SCHED_EVENT_OFF_CPU},
	};
	for (size_t i = 0; name && i < COUNT_OF(known); i++)
		if (starts_with(name, known[i].name) && strchr(":/", name[strlen(known[i].name)]))
			return known[i].event;
	return SCHED_EVENT_NONE;
}

static void add_whole_wait(struct builder *builder, struct origin end, uint64_t duration)
{
	struct origin start = {end.time - MIN(duration, end.time - 1), end.pid, end.tid, NO_CPU};
	end.cpu = NO_CPU;
	builder_schedule(builder, (struct sched_record){start, .kind = SCHED_WAIT_START});
	builder_schedule(builder, (struct sched_record){end, .kind = SCHED_WAIT_END});
}

void sched_sample_add(struct builder *builder, const struct sched_sample *sample)
{
	/* On average, a thread has run for half a period when a clock first samples it. */
	uint64_t lead = sample->counts_time ? MIN(sample->period / 2, INT32_MAX) : 0;
	struct sched_record runs = {sample->origin, (int32_t)lead, SCHED_RUNS};
	struct sched_record record = {sample->origin, sample->other_tid, .state = (uint8_t)sample->state};
	builder->recording->schedule.is_partial |=
		sample->period > 1 && sample->event && sample->event != SCHED_EVENT_OFF_CPU;
	switch (sample->event) {
	case SCHED_EVENT_NONE: builder_schedule(builder, runs); return;
	case SCHED_EVENT_OFF_CPU: add_whole_wait(builder, sample->origin, sample->period); return;
	case SCHED_EVENT_SWITCH: record.kind = SCHED_SWITCH; break;
	case SCHED_EVENT_CONTEXT_SWITCH: record.kind = SCHED_SAMPLED_OUT; break;
	case SCHED_EVENT_WAKE:
		builder_schedule(builder, runs);
		record.kind = SCHED_WAKE;
		record.state = sample->is_in_interrupt;
		break;
	}
	builder_schedule(builder, record);
}
