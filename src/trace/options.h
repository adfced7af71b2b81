/* The user's choices that shape decoding. */
#pragma once

#include <stdbool.h>

struct decode_options {
	bool shows_stubs, shows_inlined;
	bool reports_code; /* each range of straight code makes a TRANSFER_CODE */
	bool lists_code;   /* and each block is a range of its own, with its virtual address */
	bool counts_code;  /* or blocks are counted, and only stubs and those that call or stop make one */
	bool reports_all;  /* unless every counted block is to make one */
	bool reports_pebs; /* PEBS records make probes; see recording/pebs.h */
	bool is_quick;	   /* only the addresses in packets are looked at, and no code */
	bool is_verbose;   /* a mismatch is reported with the packets and instructions that led to it */
};
