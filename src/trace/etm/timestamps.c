#include "trace/etm/timestamps.h"

#include "trace/etm/reader.h"

enum { MILLISECOND_NS = 1000000, SLACK = 10 * MILLISECOND_NS };

/* The first or the last timestamp within about `size` bytes of the stream; 0 if there is none. */
static uint64_t find_stamp(const struct trace_stream *stream, uint64_t start, uint64_t size, bool wants_last,
			   struct error *error)
{
	struct etm_reader reader;
	uint64_t stamp = 0;
	bool can_read = etm_reader_init(&reader, stream, start, error);
	for (const struct etm_elements *elements; can_read && reader.position < start + size &&
						  (wants_last || !stamp) &&
						  (elements = etm_reader_next(&reader));)
		vector_each (element, elements)
			if (element->kind == ETM_TIMESTAMP && element->value && (wants_last || !stamp))
				stamp = element->value;
	etm_reader_deinit(&reader);
	return stamp;
}

bool etm_find_chunk_start(struct chunk_place *place, uint64_t position, struct error *error)
{
	enum { FARTHEST_STAMP = 4096 };
	const struct trace_settings *settings = &place->recording->trace;
	place->start = position;
	if (!etm_find_sync(place->stream, &place->start, error))
		return false;
	if (!settings->has_time || place->start == place->stream->size)
		return true;
	uint64_t stamp = find_stamp(place->stream, place->start,
				    place->is_first ? place->stream->size : FARTHEST_STAMP, false, error);
	if (stamp)
		place->time = MAX(place->time, tsc_to_nanoseconds(&settings->conversion, stamp));
	else if (place->is_first)
		place->time = place->stream->end_time;
	return !error_is_set(error);
}

/* A stream's last timestamp, and the recording's time just after it, or 0. */
struct clock_reading {
	uint64_t stamp, time;
};

/* Of the first or the last stream that has a timestamp. */
static struct clock_reading read_clock(const struct recording *recording, bool wants_last,
				       struct error *error)
{
	enum { MOST_STREAMS = 64, TAIL = 64 << 10 };
	size_t count = recording->streams.count;
	for (size_t i = 0; i < MIN(count, MOST_STREAMS); i++) {
		const struct trace_stream *stream = &recording->streams.at[wants_last ? count - 1 - i : i];
		uint64_t stamp =
			find_stamp(stream, stream->size - MIN(stream->size, TAIL), TAIL, true, error);
		if (!stamp)
			stamp = find_stamp(stream, 0, TAIL, true, error);
		if (stamp)
			return (struct clock_reading){stamp, stream->end_time};
	}
	return (struct clock_reading){0};
}

static void widen(struct interval *span, uint64_t time)
{
	if (time && time != UINT64_MAX)
		*span = (struct interval){MIN(span->start, time), MAX(span->end, time)};
}

/* When the recording was made, by its records other than the trace. All time, as far as they do not say. */
static struct interval recorded_span(const struct recording *recording)
{
	struct interval span = {UINT64_MAX, 0};
	vector_each (thread, &recording->set->threads) {
		if ((*thread)->recording == recording) {
			widen(&span, (*thread)->born);
			widen(&span, (*thread)->exited);
			widen(&span, (*thread)->process->space ? (*thread)->process->space->since : 0);
		}
	}
	vector_each (cpu, &recording->cpus)
		if (cpu->intervals.count)
			widen(&span, cpu->intervals.at[0].start);
	bool has_start = span.start != UINT64_MAX;
	vector_each (stream, &recording->streams)
		widen(&span, stream->end_time);
	bool has_end = vector_last(&recording->streams).end_time > (has_start ? span.start : 0);
	return (struct interval){has_start ? span.start : 0, has_end ? span.end : UINT64_MAX - SLACK};
}

static bool fits(const struct tsc_conversion *conversion, uint64_t stamp, struct interval span)
{
	uint64_t time = tsc_to_nanoseconds(conversion, stamp);
	return conversion->multiplier && time >= span.start - MIN(span.start, SLACK) &&
	       time <= span.end + SLACK;
}

/* The kernel writes a record soon after each stream ends, so two of those give the clock's rate and offset.
 */
static bool estimate_conversion(struct clock_reading first, struct clock_reading last,
				struct tsc_conversion *conversion)
{
	enum { SHIFT = 22 };
	if (!first.time || last.time < first.time + MILLISECOND_NS || last.stamp <= first.stamp)
		return false;
	unsigned __int128 multiplier =
		((unsigned __int128)(last.time - first.time) << SHIFT) / (last.stamp - first.stamp);
	*conversion = (struct tsc_conversion){0, (uint32_t)multiplier, SHIFT};
	conversion->zero = last.time - tsc_to_nanoseconds(conversion, last.stamp);
	return multiplier && multiplier <= UINT32_MAX;
}

static void give_up_time(struct recording *recording)
{
	recording->trace.has_time = false;
	vector_each (thread, &recording->set->threads)
		if ((*thread)->recording == recording)
			thread_keep_last_name(*thread);
}

bool etm_check_clock(struct recording *recording, struct error *error)
{
	static const struct tsc_conversion nanoseconds = {.multiplier = 1};
	struct trace_settings *settings = &recording->trace;
	if (!settings->has_time)
		return true;
	struct clock_reading first = read_clock(recording, false, error),
			     last = read_clock(recording, true, error);
	struct interval span = recorded_span(recording);
	if (!first.stamp || !last.stamp) {
		give_up_time(recording);
	} else if ((settings->etm.stamps_count_timer && settings->conversion.multiplier) ||
		   (fits(&settings->conversion, first.stamp, span) &&
		    fits(&settings->conversion, last.stamp, span))) {
		return true;
	} else if (span.start && fits(&nanoseconds, first.stamp, span) &&
		   fits(&nanoseconds, last.stamp, span)) {
		settings->conversion = nanoseconds;
	} else if (estimate_conversion(first, last, &settings->conversion)) {
		warnings_add(
			recording->set->warnings, "estimated_clock",
			"%s: the trace's clock is not the CPU's timer, so its rate is estimated from when the kernel "
			"stored the trace; times may be off by some microseconds, and more in a short recording",
			recording->name);
	} else {
		give_up_time(recording);
		settings->time_event =
			"cs_etm/timestamp/ for longer, so that the trace's clock can be matched to perf's,";
	}
	return !error_is_set(error);
}
