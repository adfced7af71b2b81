/* A section of the text that llvm-profgen and create_gcov both read: how many rows, then each with its count.
 */
#pragma once

#include "output/destination.h"
#include "pgo/profile.h"

/* Addresses count from `base`. Without a separator, a row is one address. Frees the rows. */
void write_counted_rows(struct destination *, struct rows, const char *separator, uint64_t base);
