/* The user's choices that shape decoding. */
#pragma once

#include <stdbool.h>

struct decode_options {
	bool shows_stubs, shows_inlined;
	bool lists_code; /* each block that runs makes a TRANSFER_CODE */
	bool is_quick;	 /* only the addresses in packets are looked at, and no code */
	bool is_verbose; /* a mismatch is reported with the packets and instructions that led to it */
};
