/* What is missing from a conversion or wrong in it, as far as that can be known. --strict fails on any of it,
 * and a gate on a baseline on as much as could hide a regression. */
#pragma once

#include "analysis/symbol_resolution.h"
#include "recording/recording.h"

struct data_loss {
	char *description; /* such as "2 gaps (overflow), a damaged input", to be freed; NULL if nothing is
			      lost */
	double percent;	   /* of the weight; infinite if the size of some loss is unknown */
};

struct data_loss data_loss_measure(const struct recording_set *, const struct stats *,
				   const struct symbol_resolution *);

/* Whether growth by `percent` might go unseen. A loss of under a tenth of that is too small to matter. */
static inline bool data_loss_could_hide(const struct data_loss *loss, double percent)
{
	return loss->description && loss->percent >= percent / 10;
}
