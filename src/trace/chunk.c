#include "trace/chunk.h"

void chunk_pack(struct chunk *chunk)
{
	if (!transfers_pack(&chunk->packed, chunk->transfers.at, chunk->transfers.count))
		return;
	vector_each (segment, &chunk->segments)
		segment->time_before = segment->first ? chunk->transfers.at[segment->first - 1].time : 0;
}

struct chunk *chunk_take_packed(struct chunk *chunk)
{
	struct chunk *taken = NEW(struct chunk);
	taken->place = chunk->place;
	SWAP(taken->segments, chunk->segments);
	SWAP(taken->ranges, chunk->ranges);
	SWAP(taken->packed, chunk->packed);
	return taken;
}

void chunk_free(struct chunk *chunk)
{
	if (!chunk)
		return;
	vector_free(&chunk->transfers);
	vector_free(&chunk->segments);
	vector_free(&chunk->ranges);
	packed_transfers_free(&chunk->packed);
	buffer_free(&chunk->mismatch.description);
	if (chunk->prepared)
		chunk->free_prepared(chunk->prepared);
	free(chunk);
}
