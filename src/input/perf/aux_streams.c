#include "input/perf/aux_streams.h"

#include "input/perf/aux_overlap.h"
#include "input/perf/missing_files.h"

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
static void append_piece(const struct aux_pieces *all, struct recording *recording, struct aux_piece piece)
{
	struct trace_stream *stream = &vector_last(&recording->streams);
	const struct aux_loss *losses = all->losses.at;
	size_t next = count_while(i, all->losses.count, losses[i].position <= piece.position);
	for (; next < all->losses.count && losses[next].position - piece.position <= piece.size; next++) {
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

/* perf pads each piece, even in the middle of a packet; the next one's position tells by how much. */
static bool join_by_position(struct aux_piece *piece, const struct aux_piece *next)
{
	uint64_t padding = piece->position + piece->size - next->position;
	bool continues = padding < MIN(AUX_ALIGNMENT, piece->size);
	piece->size -= continues ? padding : 0;
	return continues;
}

void aux_streams_make(struct aux_pieces *all, struct recording *recording)
{
	bool is_snapshot = recording->trace.is_snapshot, continues = false, follows_hole = is_snapshot;
	vector_sort(&all->list, by_buffer);
	vector_sort(&all->losses, by_position);
	if (is_snapshot) /* the buffer is meant to run over */
		all->losses.count = 0;
	recording->trace.has_holes = is_snapshot;

	vector_each (piece, &all->list) {
		struct aux_piece *next = piece < &vector_last(&all->list) && piece[1].buffer == piece->buffer
						 ? piece + 1
						 : NULL;
		struct aux_piece part = *piece;
		if (!continues)
			start_stream(recording, piece)->follows_hole = follows_hole;
		part.file_offset += piece->repeated;
		part.size -= piece->repeated;
		uint64_t padding = 0;
		continues = next && (is_snapshot ? aux_find_overlap(&recording->trace, piece, next, &padding)
						 : join_by_position(&part, next));
		part.size -= MIN(padding, part.size);
		append_piece(all, recording, part);
		if (continues)
			continue;

		/* Trace that is missing between two files of a set was in a file that is missing. */
		struct trace_stream *stream = &vector_last(&recording->streams);
		follows_hole = is_snapshot || (next && next->file != piece->file);
		recording->trace.has_holes |= follows_hole;
		if (follows_hole && !is_snapshot)
			perf_report_hole_in_set(piece->file, next->file, recording->set->warnings);
		if (stream->size && (next || is_snapshot))
			stream->ending = follows_hole ? STREAM_ENDS_IN_HOLE : STREAM_ENDS_IN_LOSS;
	}
}
