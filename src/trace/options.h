/* The user's choices that shape decoding. */
#pragma once

#include <stdbool.h>

struct decode_options {
	bool shows_stubs, shows_inlined;
	bool lists_code;      /* each block is to be a TRANSFER_CODE */
	bool is_quick;	      /* only the addresses in packets are looked at, and no code */
	bool explains_faults; /* with the packets and instructions that led to them */
};
