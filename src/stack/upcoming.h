/* The transfers of a thread around one that is being decided. */
#pragma once

#include "recording/transfer.h"

struct upcoming_transfers {
	const struct transfer *next, *end;
	bool is_all;		      /* nothing more will be waited for */
	const struct transfer *first; /* the earliest that is still at hand, before `next` */
};
