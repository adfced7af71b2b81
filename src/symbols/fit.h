/* Tells whether a file is the program that ran, where the recording has no build id for it. */
#pragma once

#include "base/map.h"
#include "symbols/find/search.h"

struct program;

/* Which file the kernel mapped. What is unknown is zero. */
struct inode_id {
	uint32_t major, minor;
	uint64_t number;
	uint64_t generation; /* tells apart the files that had the same number one after another */
};

/* Whether both are known, and cannot be the same file. */
bool inode_ids_differ(const struct inode_id *, const struct inode_id *);

/* What a recording shows of a program's code. All zeros is nothing. */
struct fit_evidence {
	struct inode_id inode;
	struct map offsets; /* in the file, each with whether it is a return address */
};

void fit_evidence_add(struct fit_evidence *, uint64_t offset, bool is_return);

/* Whether the descriptor is on the recorded device, and is not the file that was mapped. It may be a copy. */
bool fit_is_replaced(const struct fit_evidence *, int descriptor);

struct fit_score {
	unsigned tested;
	unsigned impossible; /* addresses outside the code, or in the middle of an instruction */
	unsigned unlikely;   /* return addresses that follow no call, as those of a signal or a fiber do */
};

/* Tests the evidence against the segments and the functions that the program has read. */
struct fit_score fit_measure(const struct program *, const struct fit_evidence *);

/* Less is enough against a file that there is other reason to doubt. */
bool fit_is_mismatch(struct fit_score, bool is_doubted);
