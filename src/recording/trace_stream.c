#include "recording/trace_stream.h"

void trace_stream_append(struct trace_stream *stream, const struct file *file, uint64_t file_offset,
			 uint64_t size)
{
	if (size)
		vector_push(&stream->pieces, (struct trace_piece){file, file_offset, size, stream->size});
	stream->size += size;
}

const struct trace_piece *trace_stream_piece(const struct trace_stream *stream, uint64_t position)
{
	return &stream->pieces
			.at[count_while(i, stream->pieces.count, stream->pieces.at[i].position <= position) -
			    1];
}

bool trace_stream_read(const struct trace_stream *stream, uint64_t position, void *to, size_t size,
		       struct error *error)
{
	const struct trace_piece *piece = trace_stream_piece(stream, position);
	for (size_t done = 0; done < size; piece++) {
		uint64_t skipped = position + done - piece->position;
		size_t part = (size_t)MIN(size - done, piece->size - skipped);
		if (!file_read(piece->file, piece->file_offset + skipped, (char *)to + done, part, error))
			return false;
		done += part;
	}
	return true;
}
