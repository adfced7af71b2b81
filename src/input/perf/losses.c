#include "input/perf/losses.h"

#include "base/text.h"

static void read_lost_samples(struct perf_losses *losses, const struct perf_record *record,
			      struct cursor *body)
{
	const struct perf_events *events = &record->header->events;
	bool has_time = perf_events_take_origin(events, body).time;
	bool is_total = !has_time && events->list.count && events->list.at->read_format & FORMAT_HAS_LOST;
	uint64_t count = cursor_u64(body);
	if (!(record->misc & MISC_LOST_BY_FILTER))
		*(is_total ? &losses->in_total : &losses->in_hardware) += count;
}

bool perf_losses_read(struct perf_losses *losses, const struct perf_record *record)
{
	struct cursor body = record->body;
	switch (record->type) {
	case PERF_RECORD_LOST:
		cursor_u64(&body); /* the event */
		losses->in_buffers += cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES: read_lost_samples(losses, record, &body); break;
	case PERF_RECORD_THROTTLE: losses->throttlings++; break;
	case RECORD_AUXTRACE_ERROR: losses->trace_errors++; break;
	case PERF_RECORD_UNTHROTTLE: break;
	default: return false;
	}
	return !body.overrun;
}

/* A few pauses are usual, while perf finds the period for its frequency. Each lasts until the next tick of
 * the kernel's timer, which at the usual rates is 16 samples at most. */
static bool is_throttled_much(const struct perf_losses *losses, uint64_t sample_count)
{
	enum { USUAL_PAUSES = 4, SAMPLES_PER_TICK = 16 };
	return losses->throttlings > USUAL_PAUSES &&
	       losses->throttlings * SAMPLES_PER_TICK >= sample_count / 20;
}

void perf_losses_report(const struct perf_losses *losses, const struct recording *recording,
			uint64_t sample_count)
{
	struct recording_set *set = recording->set;
	uint64_t unwritten = MAX(losses->in_buffers, losses->in_total),
		 lost = unwritten + losses->in_hardware;
	set->lost_samples += lost;
	if (lost)
		warnings_add(set->warnings, "lost_samples",
			     "%s: %s %s%s lost while recording, and %s sample%s kept; %s", recording->name,
			     show_count(lost).text, sample_count ? "sample" : "record", plural(lost),
			     show_count(sample_count).text, plural(sample_count),
			     unwritten ? "give perf record a larger buffer (-m 64M) or a lower rate (-F)"
				       : "the CPU dropped them, so record fewer precise events at once");
	if (losses->trace_errors)
		warnings_add(
			set->warnings, "lost_data",
			"%s: perf inject met %s error%s in the trace that it made these samples from; convert that trace itself to see where",
			recording->name, show_count(losses->trace_errors).text, plural(losses->trace_errors));
	if (is_throttled_much(losses, sample_count))
		warnings_add(
			set->warnings, "lost_data",
			"%s: the kernel paused sampling so often that 5%% of the samples or more may be missing; record at a lower rate (-F)",
			recording->name);
	if (losses->throttlings)
		warnings_add(
			set->warnings, "throttled",
			"%s: the kernel paused sampling %s time%s, so busy stretches have too few samples; record "
			"at a lower rate (-F), or raise kernel.perf_event_max_sample_rate",
			recording->name, show_count(losses->throttlings).text, plural(losses->throttlings));
}
