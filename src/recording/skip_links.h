/* A list that grows at its head can be searched in logarithmic time, if each item has a second link that
 * leaps back 1, 1, 3, 1, 1, 3, 7... items, as in skew binary counting. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a new item with `earlier` items before it. If true, its second link goes where two leaps from its
 * neighbour end. If false, it goes to the neighbour. */
static inline bool skip_is_far(uint32_t earlier)
{
	while (earlier & (earlier + 1))
		earlier -= (1U << (31 - __builtin_clz(earlier))) - 1;
	return earlier > 1;
}
