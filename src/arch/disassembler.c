#include "arch/disassembler.h"

#include <capstone/capstone.h>

void disassembler_init(struct disassembler *disassembler)
{
	*disassembler = (struct disassembler){0};
	instruction_decoder_init(&disassembler->decoder);
}

void disassembler_deinit(struct disassembler *disassembler)
{
	for (size_t mode = 0; mode < CODE_MODES; mode++) {
		if (disassembler->instructions[mode]) {
			cs_free(disassembler->instructions[mode], 1);
			cs_close(&disassembler->handles[mode]);
		}
	}
	instruction_decoder_deinit(&disassembler->decoder);
}

static const cs_insn *ask_capstone(struct disassembler *disassembler, const uint8_t *code, size_t size,
				   uint64_t address, enum code_mode mode)
{
	static const cs_mode modes[] = {
		[MODE_64_BIT] = CS_MODE_64, [MODE_32_BIT] = CS_MODE_32, [MODE_16_BIT] = CS_MODE_16};
	csh *handle = &disassembler->handles[mode];
	cs_insn **instruction = &disassembler->instructions[mode];
	if (!*instruction && cs_open(CS_ARCH_X86, modes[mode], handle) == CS_ERR_OK) {
		cs_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		*instruction = cs_malloc(*handle);
	}
	return *instruction && cs_disasm_iter(*handle, &code, &size, &address, *instruction) && !size
		       ? *instruction
		       : NULL;
}

size_t disassemble(struct disassembler *disassembler, struct cursor code, uint64_t address,
		   enum code_mode mode, struct buffer *out)
{
	const uint8_t *bytes = code.at;
	struct instruction measured;
	disassembler->decoder.expected = NULL; /* the bytes may be a copy, in a place that is used again */
	if (!instruction_decode(&disassembler->decoder, &code, mode, &measured))
		return 0;
	const cs_insn *known = ask_capstone(disassembler, bytes, measured.size, address, mode);
	if (known)
		buffer_printf(out, "%s%s%s", known->mnemonic, known->op_str[0] ? " " : "", known->op_str);
	for (size_t i = 0; !known && i < measured.size; i++)
		buffer_printf(out, "%s0x%02x", i ? ", " : ".byte ", bytes[i]);
	return measured.size;
}
