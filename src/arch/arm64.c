/* AArch64. Encodings are from the Arm Architecture Reference Manual, "A64 Instruction Set Encoding". */
#include "arch/arch.h"

#include <elf.h>

enum { SIZE = 4, FP = 29, LR = 30, SP = 31 };

static const uint32_t nop = 0xd503201f;

/* Instructions are little-endian, even where data is not. Past the end it gives 0, which is undefined. */
static uint32_t next_word(struct cursor *code)
{
	code->swapped = IS_HOST_BIG_ENDIAN;
	return cursor_u32(code);
}

static unsigned field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

/* The word counts in instructions from its own start. */
static struct instruction direct_branch(enum instruction_kind kind, uint32_t word, unsigned low,
					unsigned width)
{
	return (struct instruction){kind, SIZE, (signed_field(word, low, width) - 1) * SIZE};
}

/* Each of these has forms that authenticate the pointer first, such as blraa and retab. */
static enum instruction_kind kind_of_register_branch(uint32_t word)
{
	enum { BR, BLR, RET, ERET = 4 };
	switch (field(word, 21, 3)) {
	case BR: return INSTRUCTION_INDIRECT_JUMP;
	case BLR: return INSTRUCTION_INDIRECT_CALL;
	case RET: return INSTRUCTION_RETURN;
	case ERET: return INSTRUCTION_FAR_RETURN;
	default: return INSTRUCTION_PLAIN;
	}
}

/* mov sp, Xn is an add of zero. */
static bool loads_stack_pointer(uint32_t word)
{
	return (word & 0xfffffc1f) == (0x91000000 | SP) && field(word, 5, 5) != FP && field(word, 5, 5) != SP;
}

static struct instruction decode_word(uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		return direct_branch(word >> 31 ? INSTRUCTION_CALL : INSTRUCTION_JUMP, word, 0, 26);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		return direct_branch(INSTRUCTION_CONDITIONAL, word, 5, 19);
	if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		return direct_branch(INSTRUCTION_CONDITIONAL, word, 5, 14);
	if ((word & 0x7e000000) == 0x74000000) /* cb<cond> */
		return direct_branch(INSTRUCTION_CONDITIONAL, word, 5, 9);
	if ((word & 0xfe000000) == 0xd6000000)
		return (struct instruction){kind_of_register_branch(word), SIZE};
	if ((word & 0xffc0001f) == 0x5500001f) /* retaasppc, retabsppc */
		return (struct instruction){INSTRUCTION_RETURN, SIZE};
	if ((word & 0xff000000) == 0xd4000000) /* svc, hvc, smc, brk */
		return (struct instruction){INSTRUCTION_FAR_CALL, SIZE};
	if ((word & 0xfffff0ff) == 0xd50330df || (word & 0xffffffe0) == 0xd5233060) /* isb, tstart */
		return (struct instruction){INSTRUCTION_BARRIER, SIZE};
	if ((word & 0xffffffdf) == 0xd503205f || (word & 0xffffffc0) == 0xd5031000) /* wfe, wfi; wfet, wfit */
		return (struct instruction){INSTRUCTION_WAIT, SIZE};
	/* GCC's unwinder goes to a landing pad by add sp, sp, x4 and ret. That must not pass for a plain
	 * return, since a landing pad often follows the very call that threw. */
	if (word == 0x8b2463ff)
		return (struct instruction){INSTRUCTION_STACK_LOAD, SIZE, .source_register = -1};
	if (loads_stack_pointer(word))
		return (struct instruction){INSTRUCTION_STACK_LOAD, SIZE,
					    .source_register = (int)field(word, 5, 5)};
	return (struct instruction){INSTRUCTION_PLAIN, SIZE};
}

static bool decode(struct instruction_decoder *decoder UNUSED, struct cursor *code,
		   struct instruction *instruction)
{
	if (cursor_left(code) < SIZE)
		return false;
	*instruction = decode_word(next_word(code));
	return true;
}

/* adr; and adrp, which gives the page, followed at some distance by the add that gives the rest. */
static void find_addresses(struct cursor code, uint64_t address, struct addresses *found)
{
	uint64_t pages[32] = {0}; /* by register */
	for (; cursor_left(&code) >= SIZE; address += SIZE) {
		uint32_t word = next_word(&code);
		uint64_t distance = (uint64_t)signed_field(word, 5, 19) << 2 | field(word, 29, 2);
		if ((word & 0x9f000000) == 0x10000000)
			vector_push(found, address + distance);
		else if ((word & 0x9f000000) == 0x90000000)
			pages[field(word, 0, 5)] = ((address >> 12) + distance) << 12;
		else if ((word & 0xffc00000) == 0x91000000 && pages[field(word, 5, 5)])
			vector_push(found, pages[field(word, 5, 5)] + field(word, 10, 12));
	}
}

static bool decode_last_call(struct cursor code, struct instruction *call)
{
	cursor_bytes(&code, cursor_left(&code) - MIN(cursor_left(&code), SIZE));
	return decode(NULL, &code, call) &&
	       (call->kind == INSTRUCTION_CALL || call->kind == INSTRUCTION_INDIRECT_CALL);
}

/* adrp x16, page; ldr x17, [x16, offset]; ...; br x17. BTI and pointer authentication make an entry longer
 * than its section says, so it is taken to end after its branch and any padding. */
static struct plt_entry decode_plt_entry(struct cursor code, uint64_t address, uint64_t stated_size UNUSED)
{
	const uint8_t *start = code.at;
	uint64_t page = 0, slot = 0;
	for (uint32_t word = 0; cursor_left(&code) && decode_word(word).kind != INSTRUCTION_INDIRECT_JUMP;
	     address += SIZE) {
		word = next_word(&code);
		if ((word & 0x9f00001f) == 0x90000010) {
			int64_t pages = (int64_t)signed_field(word, 5, 19) * 4 + field(word, 29, 2);
			page = ((address >> 12) + (uint64_t)pages) << 12;
		} else if ((word & 0xffc003ff) == 0xf9400211) {
			slot = page + (uint64_t)field(word, 10, 12) * 8;
		}
	}
	for (struct cursor ahead = code; next_word(&ahead) == nop;)
		code = ahead;
	return (struct plt_entry){(uint64_t)(code.at - start), slot};
}

/* mov Xn, sp */
static bool copies_stack_pointer(uint32_t word)
{
	return (word & 0xffffffe0) == (0x91000000 | SP << 5);
}

static bool saves_stack_pointer(struct cursor code, int reg)
{
	enum { FIRST_CALLEE_SAVED = 19 };
	while (reg >= FIRST_CALLEE_SAVED && cursor_left(&code)) {
		uint32_t word = next_word(&code);
		if (copies_stack_pointer(word) && (int)field(word, 0, 5) == reg)
			return true;
	}
	return false;
}

/* stp x19, x20, [x0] begins to fill a jmp_buf, and the stack pointer follows. */
static bool is_set_jump(struct cursor block)
{
	bool fills_buffer = false, takes_stack_pointer = false;
	while (cursor_left(&block)) {
		uint32_t word = next_word(&block);
		fills_buffer |= word == 0xa9005013;
		takes_stack_pointer |= copies_stack_pointer(word);
	}
	return fills_buffer && takes_stack_pointer;
}

/* A veneer takes a branch further than 128 MB. It works out its target in x16 and x17, which are kept for
 * linkers, by adrp and add or from a literal, and goes there by br x16. */
static bool is_veneer(struct cursor code)
{
	enum { LONGEST = 5, IP0 = 16, IP1 = 17 };
	static const uint32_t br_x16 = 0xd61f0200, bti_c = 0xd503245f;
	for (unsigned count = 0; count < LONGEST; count++) {
		uint32_t word = next_word(&code);
		if (word == br_x16)
			return count;
		bool makes_address = (word & 0x1f000000) == 0x10000000 || (word & 0xff000000) == 0x58000000 ||
				     (word & 0xff800000) == 0x91000000 || (word & 0xffe0fc00) == 0x8b000000;
		if (word != bti_c &&
		    !(makes_address && (field(word, 0, 5) == IP0 || field(word, 0, 5) == IP1)))
			return false;
	}
	return false;
}

static const struct signal_trampoline trampolines[] = {
	{"\x68\x11\x80\xd2\x01\x00\x00\xd4", 8, 312, NULL}, /* rt_sigreturn */
};

const struct arch arch_aarch64 = {
	.name = "AArch64",
	.uname = "aarch64",
	.uname_globs = {"aarch64*", "arm64"},
	.elf_machine = EM_AARCH64,
	.compat = ARCH_ARM,
	.alignment = SIZE,
	.syscall_size = SIZE,
	.decode = decode,
	.decode_last_call = decode_last_call,
	.find_addresses = find_addresses,
	.decode_plt_entry = decode_plt_entry,
	.slot_relocations = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT},
	.ifunc_relocation = R_AARCH64_IRELATIVE,
	.registers = {.code_mask = UINT64_MAX >> 16,
		      .word_size = 8,
		      .stack_pointer = SP,
		      .frame_pointer = FP,
		      .program_counter = 32,
		      .link_register = LR,
		      .perf_mask = 0x1ffffffff,
		      .trampolines = trampolines,
		      .trampoline_count = COUNT_OF(trampolines)},
	.idioms = {.is_thunk = is_veneer,
		   .is_set_jump = is_set_jump,
		   .saves_stack_pointer = saves_stack_pointer},
};
