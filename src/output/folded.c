/* Writes a line "outer;inner WEIGHT" for each stack. */
#include "analysis/flat_tree.h"
#include "base/text.h"
#include "output/format.h"

#include <inttypes.h>

static bool write_folded(const struct results *results, struct destination *destination,
			 struct error *error UNUSED)
{
	struct flat_tree flat = call_tree_flatten(&results->tree, MERGE_BY_NAME);
	AUTO_BUFFER struct buffer stack = {0};
	VECTOR(size_t) length_by_depth = {0};
	vector_push(&length_by_depth, 0);
	vector_each (item, &flat) {
		vector_extend_to(&length_by_depth, item->depth + 2);
		stack.count = length_by_depth.at[item->depth];
		if (item->depth)
			buffer_add_byte(&stack, ';');
		add_escaped(&stack, function_name(results->functions, item->function), ";",
			    (const char *const[]){":"});
		length_by_depth.at[item->depth + 1] = stack.count;
		if (item->self) {
			buffer_add(&destination->own.bytes, stack.at, stack.count);
			buffer_printf(&destination->own.bytes, " %" PRIu64 "\n", item->self);
			destination_spill(destination);
		}
	}
	vector_free(&length_by_depth);
	vector_free(&flat);
	return true;
}

const struct format folded_format = {
	.name = "folded",
	.suffixes = {".folded"},
	.purpose = "a line for each stack, with its weight",
	.needs = NEEDS_CALL_TREE,
	.write = write_folded,
};
