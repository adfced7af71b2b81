#include "trace/packed_transfers.h"

#include "base/map.h"

enum { COUNT_BITS = 13, LARGEST_COUNT = (1 << COUNT_BITS) - 1, RECENT_BITS = 11 };

struct packed_transfer {
	uint64_t place : 24, elapsed : COUNT_BITS, instructions : COUNT_BITS, cycles : COUNT_BITS;
};

static bool is_same_place(const struct transfer *a, const struct transfer *b)
{
	return a->address == b->address && a->function == b->function && a->kind == b->kind &&
	       a->flags == b->flags && a->detail == b->detail;
}

/* `recent` holds one more than the index of a place, by a hash of it. */
static size_t find_place(struct packed_transfers *packed, uint32_t *recent, struct transfer place)
{
	uint32_t *known = &recent[hash_pair(place.address, place.function) % (1 << RECENT_BITS)];
	if (!*known || !is_same_place(&packed->places.at[*known - 1], &place)) {
		place.time = place.instructions = place.cycles = 0;
		vector_push(&packed->places, place);
		*known = (uint32_t)packed->places.count;
	}
	return *known - 1;
}

void transfers_pack(struct packed_transfers *packed, const struct transfer *transfers, size_t count)
{
	uint32_t recent[1 << RECENT_BITS] = {0};
	*packed = (struct packed_transfers){allocate_zeroed(count, sizeof *packed->at)};
	uint64_t time = 0;
	for (size_t i = 0; i < count; time = transfers[i++].time) {
		struct transfer transfer = transfers[i];
		transfer.time -= time;
		if ((transfer.time | transfer.instructions | transfer.cycles) > LARGEST_COUNT) {
			packed->at[i].place = packed->places.count % MOST_PACKED_TRANSFERS;
			vector_push(&packed->places, transfer);
			continue;
		}
		packed->at[i] = (struct packed_transfer){
			find_place(packed, recent, transfer) % MOST_PACKED_TRANSFERS,
			transfer.time & LARGEST_COUNT, transfer.instructions & LARGEST_COUNT,
			transfer.cycles & LARGEST_COUNT};
	}
}

void transfers_unpack(const struct packed_transfers *packed, size_t first, size_t count, uint64_t time,
		      struct transfer *to)
{
	for (const struct packed_transfer *from = packed->at + first; count--; from++, to++) {
		const struct transfer *place = &packed->places.at[from->place];
		*to = *place;
		to->time = time += place->time + from->elapsed;
		to->instructions = place->instructions + from->instructions;
		to->cycles = place->cycles + from->cycles;
	}
}

void packed_transfers_free(struct packed_transfers *packed)
{
	free(packed->at);
	vector_free(&packed->places);
	*packed = (struct packed_transfers){0};
}
