#include "input/perf/etm_streams.h"

#include "input/perf/etm_frames.h"

#include <errno.h>

enum { READ_STEP = 64 << 10, FIRST_RESERVED_ID = 0x70, FORMAT_MASK = 0xff00, FORMAT_RAW = 0x0100 };

struct unpacking {
	const struct etm_setup *setup;
	struct recording *recording;
	struct unframer unframer;
	size_t stream_of_id[TRACE_IDS]; /* the index plus one, within the fragment in hand */
	uint64_t foreign_bytes;		/* under ids that no CPU has */
	uint8_t bytes[READ_STEP];
	struct error *error;
};

static bool write_unframed(struct unpacking *unpacking, struct trace_stream *stream,
			   const struct buffer *data)
{
	struct recording *recording = unpacking->recording;
	if (!recording->unframed_trace) {
		recording->unframed_trace = NEW(struct file);
		*recording->unframed_trace =
			(struct file){-1, 0, format_text("%s, without its frames", recording->name)};
	}
	struct file *file = recording->unframed_trace;
	uint64_t offset = file->size;
	if (!file_append(file, data->at, data->count))
		return fail(
			unpacking->error,
			"%s: its trace cannot be unpacked into a temporary file: %s; set TMPDIR to a folder with room for it",
			recording->name, strerror(errno));
	trace_stream_append(stream, file, offset, data->count);
	return true;
}

/* NULL if no CPU has that id. */
static struct trace_stream *stream_for(struct unpacking *unpacking, const struct trace_stream *framed,
				       unsigned id)
{
	struct recording *recording = unpacking->recording;
	if (!unpacking->stream_of_id[id]) {
		const struct etm_cpu *cpu = etm_setup_find(unpacking->setup, framed->cpu, id);
		if (!cpu)
			return NULL;
		/* CPUs that share a sink all end up in the buffer of the one that stopped last. */
		bool is_own = framed->cpu == NO_CPU || framed->cpu == cpu->source.cpu;
		vector_push(&recording->streams,
			    (struct trace_stream){.cpu = is_own ? framed->cpu
							 : (uint32_t)cpu->source.cpu < CPU_LIMIT
								 ? cpu->source.cpu
								 : NO_CPU,
						  .tid = is_own ? framed->tid : NO_ID,
						  .follows_hole = framed->follows_hole,
						  .end_time = framed->end_time,
						  .etm = cpu->unit});
		unpacking->stream_of_id[id] = recording->streams.count;
	}
	return &recording->streams.at[unpacking->stream_of_id[id] - 1];
}

static bool flush(struct unpacking *unpacking, const struct trace_stream *framed)
{
	for (unsigned id = 0; id < TRACE_IDS; id++) {
		struct buffer *data = &unpacking->unframer.data[id];
		if (data->count && id && id < FIRST_RESERVED_ID) {
			struct trace_stream *stream = stream_for(unpacking, framed, id);
			if (stream && !write_unframed(unpacking, stream, data))
				return false;
			unpacking->foreign_bytes += stream ? 0 : data->count;
		}
		data->count = 0;
	}
	return true;
}

static void end_streams(struct unpacking *unpacking, enum stream_ending ending)
{
	for (size_t id = 0; id < TRACE_IDS; id++)
		if (unpacking->stream_of_id[id])
			unpacking->recording->streams.at[unpacking->stream_of_id[id] - 1].ending = ending;
	memset(unpacking->stream_of_id, 0, sizeof unpacking->stream_of_id);
	unpacking->unframer.id = 0;
}

static bool unpack(struct unpacking *unpacking, const struct trace_stream *framed)
{
	for (uint64_t position = 0; framed->size - position >= FRAME_SIZE;) {
		size_t size = (size_t)MIN(READ_STEP, framed->size - position);
		if (!trace_stream_read(framed, position, unpacking->bytes, size, unpacking->error))
			return false;
		for (size_t at = 0; size - at >= FRAME_SIZE;) {
			bool met_barrier;
			at += unframer_take(&unpacking->unframer, unpacking->bytes + at, size - at,
					    &met_barrier);
			if (!flush(unpacking, framed))
				return false;
			if (met_barrier)
				end_streams(unpacking, STREAM_ENDS_IN_LOSS);
		}
		position += size;
	}
	end_streams(unpacking, framed->ending);
	return true;
}

static bool is_raw(const struct aux_fragment *fragment)
{
	return (fragment->report.flags & FORMAT_MASK) == FORMAT_RAW;
}

static void add_raw(const struct etm_setup *setup, struct recording *recording,
		    const struct aux_fragment *fragment)
{
	struct trace_stream stream = fragment->bytes;
	stream.etm =
		etm_setup_cpu(setup, stream.cpu == NO_CPU ? fragment->report.origin.cpu : stream.cpu)->unit;
	vector_push(&recording->streams, stream);
}

bool etm_streams_make(struct aux_fragments *fragments, const struct etm_setup *setup,
		      struct recording *recording, struct error *error)
{
	AUTO_FREE struct unpacking *unpacking = NEW(struct unpacking);
	unpacking->setup = setup;
	unpacking->recording = recording;
	unpacking->error = error;
	bool is_fine = true, has_raw = false;
	vector_each (fragment, fragments)
		has_raw |= is_raw(fragment);
	vector_each (fragment, fragments) {
		if (fragment->report.size ? is_raw(fragment) : has_raw) {
			add_raw(setup, recording, fragment);
		} else {
			is_fine = is_fine && unpack(unpacking, &fragment->bytes);
			vector_free(&fragment->bytes.pieces);
		}
	}
	if (unpacking->foreign_bytes) {
		recording->set->skipped_records++;
		warnings_add(
			recording->set->warnings, "unsupported_trace",
			"%s: %s bytes of its trace are left out, since they have a trace id that no recorded CPU has; they "
			"come from another source, or the file is damaged",
			recording->name, show_count(unpacking->foreign_bytes).text);
	}
	unframer_free(&unpacking->unframer);
	return is_fine;
}
