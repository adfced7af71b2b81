#include "input/perf_aux.h"

#include "input/perf_pt_settings.h"

enum { AUX_INTEL_PT = 1, AUX_ALIGNMENT = 8 };

/* The payload of one AUXTRACE record. */
struct aux_piece {
	const struct file *file;
	uint64_t file_offset, size;
	uint64_t position; /* how much the hardware had written to this buffer before it */
	uint64_t tsc_reference;
	uint32_t buffer;
	int32_t tid, cpu;
	size_t order;
};

/* A buffer was full at `position`. */
struct aux_loss {
	struct origin origin;
	uint64_t position;
};

static void read_info(struct perf_aux *aux, struct cursor *body)
{
	aux->kind = cursor_u32(body);
	cursor_u32(body);
	aux->info.count = 0;
	while (cursor_left(body) >= sizeof(uint64_t))
		vector_push(&aux->info, cursor_u64(body));
}

static void read_conversion(struct perf_aux *aux, struct cursor *body)
{
	aux->conversion.shift = cursor_u64(body) & 63;
	aux->conversion.multiplier = (uint32_t)cursor_u64(body);
	aux->conversion.zero = cursor_u64(body);
}

static void read_piece(struct perf_aux *aux, const struct file *file, const struct perf_record *record,
		       struct cursor *body)
{
	struct aux_piece piece = {file, record->payload_offset, record->payload_size,
				  .order = aux->pieces.count};
	cursor_u64(body); /* the size */
	piece.position = cursor_u64(body);
	piece.tsc_reference = cursor_u64(body);
	piece.buffer = cursor_u32(body);
	piece.tid = (int32_t)cursor_u32(body);
	piece.cpu = (int32_t)cursor_u32(body);
	if (!body->overrun && piece.size)
		vector_push(&aux->pieces, piece);
}

static void read_progress(struct perf_aux *aux, const struct perf_events *events, struct cursor *body)
{
	struct origin origin = perf_events_take_origin(events, body);
	uint64_t position = cursor_u64(body), size = cursor_u64(body), flags = cursor_u64(body);
	if (flags & PERF_AUX_FLAG_TRUNCATED)
		vector_push(&aux->losses, (struct aux_loss){origin, position + size});
}

bool perf_aux_read(struct perf_aux *aux, const struct perf_header *header, const struct perf_record *record)
{
	struct cursor body = record->body;
	switch (record->type) {
	case RECORD_AUXTRACE_INFO: read_info(aux, &body); break;
	case RECORD_TIME_CONV: read_conversion(aux, &body); break;
	case RECORD_AUXTRACE: read_piece(aux, header->file, record, &body); break;
	case PERF_RECORD_AUX: read_progress(aux, &header->events, &body); break;
	default: return false;
	}
	return !body.overrun;
}

static int by_buffer(const void *left, const void *right)
{
	const struct aux_piece *a = left, *b = right;
	return a->buffer != b->buffer ? COMPARE(a->buffer, b->buffer) : COMPARE(a->order, b->order);
}

static int by_position(const void *left, const void *right)
{
	return COMPARE(((const struct aux_loss *)left)->position, ((const struct aux_loss *)right)->position);
}

static struct trace_stream *start_stream(struct recording *recording, const struct aux_piece *piece)
{
	vector_push(&recording->streams, (struct trace_stream){.cpu = piece->cpu,
							       .tid = piece->tid,
							       .tsc_reference = piece->tsc_reference});
	return &vector_last(&recording->streams);
}

/* Appends the piece to the last stream, and ends that stream wherever the buffer was full. */
static void append_piece(const struct perf_aux *aux, struct recording *recording, struct aux_piece piece)
{
	struct trace_stream *stream = &vector_last(&recording->streams);
	const struct aux_loss *losses = aux->losses.at;
	size_t next = count_while(i, aux->losses.count, losses[i].position <= piece.position);
	for (; next < aux->losses.count && losses[next].position - piece.position <= piece.size; next++) {
		const struct aux_loss *loss = &losses[next];
		if (piece.cpu == NO_CPU ? loss->origin.tid != piece.tid : loss->origin.cpu != piece.cpu)
			continue;
		uint64_t kept = loss->position - piece.position;
		trace_stream_append(stream, piece.file, piece.file_offset, kept);
		stream->ending = STREAM_ENDS_IN_LOSS;
		stream = start_stream(recording, &piece);
		piece.file_offset += kept;
		piece.position += kept;
		piece.size -= kept;
	}
	trace_stream_append(stream, piece.file, piece.file_offset, piece.size);
}

static void make_streams(struct perf_aux *aux, struct recording *recording)
{
	vector_sort(&aux->pieces, by_buffer);
	vector_sort(&aux->losses, by_position);
	bool continues = false;
	for (size_t i = 0; i < aux->pieces.count; i++) {
		struct aux_piece *piece = &aux->pieces.at[i];
		if (!continues)
			start_stream(recording, piece);

		/* perf pads each piece, even in the middle of a packet; the next one's position tells. */
		bool has_next = i + 1 < aux->pieces.count && piece[1].buffer == piece->buffer;
		uint64_t padding = has_next ? piece->position + piece->size - piece[1].position : 0;
		continues = has_next && padding < MIN(AUX_ALIGNMENT, piece->size);
		if (continues)
			piece->size -= padding;
		append_piece(aux, recording, *piece);
		struct trace_stream *stream = &vector_last(&recording->streams);
		if (has_next && !continues && stream->size)
			stream->ending = STREAM_ENDS_IN_LOSS;
	}
}

void perf_aux_finish(struct perf_aux *aux, const struct perf_header *header, struct builder *builder)
{
	struct recording *recording = builder->recording;
	if (aux->kind == AUX_INTEL_PT) {
		recording->trace = perf_pt_settings(aux->info.at, aux->info.count, aux->conversion, header);
		make_streams(aux, recording);
		vector_each (stream, &recording->streams)
			builder_thread_seen(builder,
					    (struct origin){UINT64_MAX, NO_ID, stream->tid, stream->cpu});
	} else if (aux->pieces.count) {
		recording->catalog->skipped_records += aux->pieces.count;
		warn(recording->catalog->warnings, "unsupported_trace",
		     "%s: holds a hardware trace that is not Intel PT, which is left out", recording->name);
	}
	vector_free(&aux->info);
	vector_free(&aux->pieces);
	vector_free(&aux->losses);
}
