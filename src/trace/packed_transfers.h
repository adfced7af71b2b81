/* Transfers in as little as an eighth of their size, for those that wait in the merge. A chunk goes to the
 * same few places again and again, so each is kept once, in a dictionary. A packed transfer is an index into
 * that, and the low bits of its instructions and of the time since the one before. */
#pragma once

#include "base/vector.h"
#include "recording/transfer.h"

struct packed_transfer;

/* All zeros is empty. */
struct packed_transfers {
	struct packed_transfer *at;
	VECTOR(struct transfer) dictionary;
};

/* False if they differ too much to be packed. */
bool transfers_pack(struct packed_transfers *, const struct transfer *, size_t count);

/* Restores `count` transfers from `first` on. `time` is that of the one before them, or 0 if there is none.
 */
void transfers_unpack(const struct packed_transfers *, size_t first, size_t count, uint64_t time,
		      struct transfer *to);

void packed_transfers_free(struct packed_transfers *);
