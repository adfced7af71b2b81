/* Transfers in a quarter of their size, for those that wait in the merge. A chunk goes to the same few places
 * again and again, so each of these is kept once, and a transfer is an index and three small counts. */
#pragma once

#include "base/vector.h"
#include "recording/transfer.h"

enum { MOST_PACKED_TRANSFERS = 1 << 24 };

struct packed_transfer;

/* All zeros is empty. */
struct packed_transfers {
	struct packed_transfer *at;
	VECTOR(struct transfer) places; /* whose time and counts add to those of a packed transfer */
};

void transfers_pack(struct packed_transfers *, const struct transfer *, size_t count);

/* Restores `count` transfers from `first` on. `time` is that of the one before them, or 0 if there is none.
 */
void transfers_unpack(const struct packed_transfers *, size_t first, size_t count, uint64_t time,
		      struct transfer *to);

void packed_transfers_free(struct packed_transfers *);
