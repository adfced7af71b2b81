#include "arch/x86_decoder.h"

#include "base/memory.h"

#ifdef HAVE_LIBIPT

#include <intel-pt.h>

enum { MODE_BYTE = 17, BASE_ADDRESS = 0x1000 };

/* libipt decodes only along a trace, so it is given one that starts at BASE_ADDRESS, and reads our code as
 * if it lay there. */
struct x86_decoder {
	struct pt_insn_decoder *libipt;
	uint8_t trace[27 + 1]; /* and the literal's NUL */
	struct cursor code;
	enum architecture mode;
};

static int read_code(uint8_t *to, size_t size, const struct pt_asid *asid UNUSED, uint64_t address,
		     void *context)
{
	const struct x86_decoder *decoder = context;
	uint64_t offset = address - BASE_ADDRESS, available = cursor_left(&decoder->code);
	if (offset >= available)
		return -pte_nomap;
	size = MIN(size, available - offset);
	memcpy(to, decoder->code.at + offset, size);
	return (int)size;
}

static struct x86_decoder *new_decoder(void)
{
	struct x86_decoder *decoder = NEW(struct x86_decoder);
	*decoder = (struct x86_decoder){
		.trace = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82" /* PSB */
			 "\x99\x01"							    /* MODE.Exec */
			 "\x7d\x00\x10\x00\x00\x00\x00"					    /* FUP */
			 "\x02\x23",							    /* PSBEND */
	};
	struct pt_config config;
	pt_config_init(&config);
	config.begin = decoder->trace;
	config.end = decoder->trace + sizeof decoder->trace - 1;
	decoder->libipt = pt_insn_alloc_decoder(&config);
	if (!decoder->libipt)
		out_of_memory();
	pt_image_set_callback(pt_insn_get_image(decoder->libipt), read_code, decoder);
	return decoder;
}

void instruction_decoder_free(struct instruction_decoder *decoder)
{
	if (decoder->x86)
		pt_insn_free_decoder(decoder->x86->libipt);
	free(decoder->x86);
}

static void restart(struct x86_decoder *decoder, struct cursor code, enum architecture mode)
{
	static const uint8_t mode_bits[] = {[ARCH_X86_64] = 1, [ARCH_I386] = 2, [ARCH_I8086] = 0};
	decoder->trace[MODE_BYTE] = mode_bits[mode];
	decoder->mode = mode;
	decoder->code = code;
	struct pt_event event;
	for (int status = pt_insn_sync_set(decoder->libipt, 0); status >= 0 && status & pts_event_pending;)
		status = pt_insn_event(decoder->libipt, &event, sizeof event);
}

static const uint8_t *skip_prefixes(const uint8_t *at, const uint8_t *end, enum architecture mode)
{
	static const char prefixes[] = "\x66\x67\xf2\xf3\xf0\x2e\x3e\x26\x36\x64\x65";
	while (at + 1 < end &&
	       (memchr(prefixes, *at, sizeof prefixes - 1) || (mode == ARCH_X86_64 && *at >> 4 == 4)))
		at++;
	return at;
}

/* The displacement is all that follows the opcode. */
static int32_t read_displacement(const uint8_t *opcode, const uint8_t *end)
{
	const uint8_t *at = opcode + (opcode[0] == 0x0f ? 2 : 1);
	uint32_t value = end[-1] & 0x80 ? UINT32_MAX : 0;
	while (end > at)
		value = value << 8 | *--end;
	return (int32_t)value;
}

/* mov or xchg to the stack pointer, from anything but the frame pointer or the frame. */
static bool loads_stack_pointer(struct instruction *instruction, const uint8_t *at, enum architecture mode)
{
	enum { SP = 4, BP = 5, REGISTER = 3, MOV_TO = 0x89, MOV_FROM = 0x8b, XCHG = 0x87 };
	unsigned rex = mode == ARCH_X86_64 ? *at++ : 0x48;
	if (instruction->size < (mode == ARCH_X86_64 ? 3U : 2U) || (rex & 0xf8) != 0x48)
		return false;
	unsigned mod = at[1] >> 6, reg = (at[1] >> 3 & 7) | (rex & 4) << 1, rm = (at[1] & 7) | (rex & 1) << 3;
	instruction->source_register = mod == REGISTER ? (int)(reg == SP ? rm : reg) : -1;
	if ((at[0] == MOV_FROM || at[0] == XCHG) && reg == SP)
		return rm != BP || mod == 0;
	return (at[0] == MOV_TO || at[0] == XCHG) && mod == REGISTER && rm == SP && reg != BP;
}

static void classify(struct instruction *instruction, enum pt_insn_class class, const uint8_t *at,
		     enum architecture mode)
{
	if (class == ptic_other) {
		bool loads = loads_stack_pointer(instruction, at, mode);
		instruction->kind = loads ? INSTRUCTION_STACK_LOAD : INSTRUCTION_PLAIN;
		return;
	}
	const uint8_t *end = at + instruction->size, *opcode = skip_prefixes(at, end, mode);
	bool is_indirect = *opcode == 0xff;
	switch (class) {
	case ptic_cond_jump: instruction->kind = INSTRUCTION_CONDITIONAL; break;
	case ptic_jump: instruction->kind = is_indirect ? INSTRUCTION_INDIRECT_JUMP : INSTRUCTION_JUMP; break;
	case ptic_call: instruction->kind = is_indirect ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_CALL; break;
	case ptic_return: instruction->kind = INSTRUCTION_RETURN; return;
	case ptic_far_call: instruction->kind = INSTRUCTION_FAR_CALL; return;
	case ptic_far_return: instruction->kind = INSTRUCTION_FAR_RETURN; return;
	case ptic_far_jump: instruction->kind = INSTRUCTION_FAR_JUMP; return;
	case ptic_ptwrite: instruction->kind = INSTRUCTION_PTWRITE; return;
	default: return;
	}
	if (!is_indirect)
		instruction->displacement = read_displacement(opcode, end);
}

/* Branches that are newer than some releases of libipt: those of FRED, of user interrupts and of APX. */
static bool is_new_branch(const struct cursor *code, struct instruction *instruction)
{
	static const struct {
		const char *opcode;
		size_t opcode_size;
		struct instruction instruction;
	} branches[] = {
		{"\xf3\x0f\x01\xca", 4, {INSTRUCTION_FAR_RETURN, 4}}, /* eretu */
		{"\xf2\x0f\x01\xca", 4, {INSTRUCTION_FAR_RETURN, 4}}, /* erets */
		{"\xf3\x0f\x01\xec", 4, {INSTRUCTION_FAR_RETURN, 4}}, /* uiret */
		{"\xd5\x00\xa1", 3, {INSTRUCTION_INDIRECT_JUMP, 11}}, /* jmpabs */
	};
	for (size_t i = 0; i < COUNT_OF(branches); i++) {
		if (cursor_left(code) >= branches[i].instruction.size &&
		    code->at[0] == (uint8_t)branches[i].opcode[0] &&
		    memcmp(code->at, branches[i].opcode, branches[i].opcode_size) == 0) {
			*instruction = branches[i].instruction;
			return true;
		}
	}
	return false;
}

static bool decode(struct instruction_decoder *decoder, struct cursor *code, enum architecture mode,
		   struct instruction *instruction)
{
	if (mode == ARCH_X86_64 && is_new_branch(code, instruction))
		return cursor_bytes(code, instruction->size);
	if (!decoder->x86)
		decoder->x86 = new_decoder();
	struct x86_decoder *x86 = decoder->x86;
	if (code->at != decoder->next || code->end != x86->code.end || mode != x86->mode)
		restart(x86, *code, mode);
	/* At a branch libipt runs out of trace, but only after it has filled in the instruction. */
	struct pt_insn decoded = {0};
	int status = pt_insn_next(x86->libipt, &decoded, sizeof decoded);
	decoder->next = NULL;
	if (decoded.iclass == ptic_error || !decoded.size || decoded.size > cursor_left(code))
		return false;

	*instruction = (struct instruction){.size = decoded.size};
	classify(instruction, decoded.iclass, code->at, mode);
	code->at += decoded.size;
	if (status >= 0 && !(status & pts_event_pending) && decoded.iclass == ptic_other)
		decoder->next = code->at;
	return true;
}

bool x86_decode_64(struct instruction_decoder *decoder, struct cursor *code, struct instruction *instruction)
{
	return decode(decoder, code, ARCH_X86_64, instruction);
}

bool x86_decode_32(struct instruction_decoder *decoder, struct cursor *code, struct instruction *instruction)
{
	return decode(decoder, code, ARCH_I386, instruction);
}

bool x86_decode_16(struct instruction_decoder *decoder, struct cursor *code, struct instruction *instruction)
{
	return decode(decoder, code, ARCH_I8086, instruction);
}

#else

void instruction_decoder_free(struct instruction_decoder *decoder UNUSED)
{
}

#endif
