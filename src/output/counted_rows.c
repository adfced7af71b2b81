#include "output/counted_rows.h"

#include <inttypes.h>

void write_counted_rows(struct destination *destination, struct rows rows, const char *separator,
			uint64_t base)
{
	struct buffer *out = &destination->own.bytes;
	buffer_printf(out, "%zu\n", rows.count);
	vector_each (row, &rows) {
		buffer_printf(out, "%" PRIx64, row->first - base);
		if (separator)
			buffer_printf(out, "%s%" PRIx64, separator, row->second - base);
		buffer_printf(out, ":%" PRIu64 "\n", row->count);
		destination_spill(destination);
	}
	vector_free(&rows);
}
