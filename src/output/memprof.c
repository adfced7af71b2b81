/* Writes each allocation context as YAML, with llvm-profdata's names for the fields. */
#include "base/text.h"
#include "output/format.h"
#include "recording/allocations.h"
#include "symbols/dwarf/inlines.h"

#include <inttypes.h>

static void add_text_field(struct buffer *out, const char *key, const char *text)
{
	buffer_add_text(out, key);
	add_json_string(out, text);
	buffer_add_byte(out, '\n');
}

static void add_function(struct buffer *out, struct functions *functions,
			 const struct allocation_frame *frame, function_id id,
			 struct source_position position)
{
	const struct function *function = function_get(functions, id);
	add_text_field(out, "      - SymbolName: ", function_name(functions, id));
	if (frame->program)
		add_text_field(out, "        Program: ", frame->program->name);
	buffer_printf(out, "        Address: 0x%" PRIx64 "\n", frame->address);
	if (function->file && position.line) {
		add_text_field(out, "        File: ", function->file);
		buffer_printf(out, "        Line: %u\n        LineOffset: %" PRId64 "\n        Column: %u\n",
			      position.line, (int64_t)position.line - function->line, position.column);
	}
	buffer_printf(out, "        Inline: %d\n", !!(function->traits & FUNCTION_IS_INLINED));
}

static void add_frame(struct buffer *out, struct functions *functions, const struct allocation_frame *frame)
{
	if (!frame->program) {
		add_function(out, functions, frame, FUNCTION_UNKNOWN, (struct source_position){0});
		return;
	}
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	program_inlined_positions(frame->program, frame->address, &chain, positions);
	for (size_t i = chain.count; i; i--)
		add_function(out, functions, frame, chain.functions[i - 1], positions[i]);
	add_function(out, functions, frame, program_function(frame->program, frame->address), positions[0]);
}

static void add_context(struct destination *destination, struct functions *functions,
			const struct allocation_context *context)
{
	struct buffer *out = &destination->own.bytes;
	buffer_printf(out, "  - Callstack:%s\n", context->frame_count ? "" : " []");
	for (size_t i = 0; i < context->frame_count; i++)
		add_frame(out, functions, &context->frames[i]);
	buffer_add_text(out, "    MemInfoBlock:\n");
	for (enum allocation_field field = 0; field < ALLOCATION_FIELDS; field++)
		buffer_printf(out, "      %s: %" PRIu64 "\n", allocation_field_name(field),
			      context->fields[field]);
	buffer_printf(out, "      AccessHistogramSize: %zu\n      AccessHistogramValues: [",
		      context->histogram.count);
	vector_each (count, &context->histogram) {
		buffer_printf(out, "%s%" PRIu64, count == context->histogram.at ? "" : ", ", *count);
		destination_spill(destination);
	}
	buffer_add_text(out, "]\n");
	destination_spill(destination);
}

static int by_falling_size(const void *left, const void *right)
{
	const struct allocation_context *const *a = left, *const *b = right;
	uint64_t a_size = (*a)->fields[TOTAL_SIZE], b_size = (*b)->fields[TOTAL_SIZE];
	return a_size != b_size ? COMPARE(b_size, a_size) : COMPARE(*a, *b);
}

static bool write_memprof(const struct results *results, struct destination *destination,
			  struct error *error UNUSED)
{
	struct allocations all = {0};
	vector_each (recording, &results->set->recordings)
		if ((*recording)->allocations)
			vector_each (context, &(*recording)->allocations->contexts)
				allocations_add(&all, context);

	VECTOR(const struct allocation_context *) sorted = {0};
	vector_each (context, &all.contexts)
		vector_push(&sorted, context);
	vector_sort(&sorted, by_falling_size);
	buffer_add_text(&destination->own.bytes, "Contexts:\n");
	vector_each (context, &sorted)
		add_context(destination, results->functions, *context);
	vector_free(&sorted);
	allocations_free(&all);
	return true;
}

static bool check_memprof(const struct recording_set *set, struct error *error)
{
	return recording_set_heap_profile(set) ||
	       fail(error, "%s is no MemProf profile, which the memprof output needs; try folded",
		    set->recordings.at[0]->name);
}

const struct format memprof_format = {
	.name = "memprof",
	.suffixes = {".yaml"},
	.purpose = "each allocation context of a MemProf profile, in full",
	.check = check_memprof,
	.write = write_memprof,
};
