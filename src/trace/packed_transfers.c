#include "trace/packed_transfers.h"

#include "base/map.h"

enum { LOW_BITS = 6, LOW_MASK = (1 << LOW_BITS) - 1, RECENT_BITS = 12 };

struct packed_transfer {
	uint32_t entry : 20, elapsed : LOW_BITS, instructions : LOW_BITS;
};

static bool are_equal(const struct transfer *a, const struct transfer *b)
{
	return a->address == b->address && a->function == b->function && a->time == b->time &&
	       a->instructions == b->instructions && a->cycles == b->cycles && a->kind == b->kind &&
	       a->flags == b->flags && a->detail == b->detail;
}

/* `recent` holds one more than the index of an entry, by a hash of it. */
static uint32_t find_entry(struct packed_transfers *packed, uint32_t *recent, const struct transfer *entry)
{
	uint64_t counts =
		entry->time + ((uint64_t)entry->instructions << 16) + ((uint64_t)entry->cycles << 32);
	uint64_t sort = (uint64_t)entry->kind << 16 | (uint64_t)entry->flags << 8 | entry->detail;
	uint64_t hash = hash_pair(hash_pair(entry->address, counts), (uint64_t)entry->function << 24 | sort);
	uint32_t *known = &recent[hash % (1 << RECENT_BITS)];
	if (!*known || !are_equal(&packed->dictionary.at[*known - 1], entry)) {
		vector_push(&packed->dictionary, *entry);
		*known = (uint32_t)packed->dictionary.count;
	}
	return *known - 1;
}

bool transfers_pack(struct packed_transfers *packed, const struct transfer *transfers, size_t count)
{
	enum { LAST_ENTRY = (1 << 20) - 1 };
	uint32_t recent[1 << RECENT_BITS] = {0};
	*packed = (struct packed_transfers){allocate_zeroed(count, sizeof *packed->at)};
	uint64_t time = 0;
	for (size_t i = 0; i < count; time = transfers[i++].time) {
		uint64_t elapsed = transfers[i].time - time;
		struct transfer entry = transfers[i];
		entry.time = elapsed & ~(uint64_t)LOW_MASK;
		entry.instructions &= ~(uint32_t)LOW_MASK;
		uint32_t index = find_entry(packed, recent, &entry);
		if (index > LAST_ENTRY) {
			packed_transfers_free(packed);
			return false;
		}
		packed->at[i] = (struct packed_transfer){index & LAST_ENTRY, elapsed & LOW_MASK,
							 transfers[i].instructions & LOW_MASK};
	}
	return true;
}

void transfers_unpack(const struct packed_transfers *packed, size_t first, size_t count, uint64_t time,
		      struct transfer *to)
{
	for (const struct packed_transfer *from = packed->at + first; count--; from++, to++) {
		const struct transfer *entry = &packed->dictionary.at[from->entry];
		*to = *entry;
		to->time = time += entry->time + from->elapsed;
		to->instructions = entry->instructions + from->instructions;
	}
}

void packed_transfers_free(struct packed_transfers *packed)
{
	free(packed->at);
	vector_free(&packed->dictionary);
	*packed = (struct packed_transfers){0};
}
