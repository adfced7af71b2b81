#include "trace/mismatch.h"

#include "arch/disassembler.h"
#include "trace/chunk.h"

#include <inttypes.h>

enum { INSTRUCTIONS_SHOWN = 8 };

static void add_instructions(struct buffer *out, const struct block *block, uint64_t address)
{
	struct disassembler disassembler = {0};
	buffer_add_text(out, " the last instructions:");
	struct cursor code = program_bytes(block->program, block->address);
	for (size_t left = block->instructions; left; left--) {
		size_t start = out->count;
		buffer_printf(out, " 0x%" PRIx64 " ", address);
		size_t size = disassemble(&disassembler, code, address, block->architecture, out);
		buffer_add_byte(out, ';');
		if (left > INSTRUCTIONS_SHOWN)
			out->count = start;
		cursor_bytes(&code, size);
		address += size;
	}
	disassembler_free(&disassembler);
}

void mismatch_describe(struct mismatch *mismatch, const struct chunk_place *place,
		       const struct decode_options *options, const char *last_packets)
{
	struct buffer *out = &mismatch->description;
	const struct block *block = mismatch->block;
	uint64_t position = mismatch->position;
	const struct trace_piece *piece = trace_stream_piece(place->stream, position);
	out->count = 0;
	buffer_printf(out, "%s: the trace at offset %" PRIu64, piece->file->name,
		      piece->file_offset + position - piece->position);
	if (block->program)
		buffer_printf(out, " does not fit the code at 0x%" PRIx64 ", in %s of %s", mismatch->address,
			      function_name(&block->program->programs->functions, block->function),
			      block->program->path);
	else
		buffer_add_text(out, " makes no sense");
	if (!options->is_verbose) {
		buffer_add_text(out, "; -v shows what led to it");
		return;
	}
	if (last_packets)
		buffer_printf(out, ". The last packets:%s", last_packets);
	else
		buffer_add_byte(out, ';');
	if (block->program && block->instructions)
		add_instructions(out, block, mismatch->address);
	out->count--; /* the last semicolon */
}
