/* x86, in its 64, 32 and 16-bit modes. Registers are from each psABI and Linux's asm/perf_regs.h. */
#include "arch/x86_decoder.h"

#include <elf.h>

static bool code_starts_with(struct cursor code, const char *bytes, size_t size)
{
	return cursor_left(&code) >= size && memcmp(code.at, bytes, size) == 0;
}

/* The size of a ModRM byte with the SIB byte and the displacement that it calls for. */
static size_t operand_size(const uint8_t *at, const uint8_t *end)
{
	enum { REGISTER = 3, HAS_SIB = 4, NO_BASE = 5 };
	unsigned mod = at[0] >> 6, base = at[0] & 7;
	if (mod == REGISTER)
		return 1;
	bool has_sib = base == HAS_SIB;
	if (has_sib && at + 1 < end)
		base = at[1] & 7;
	return 1U + has_sib + (mod == 1 ? 1 : mod == 2 || base == NO_BASE ? 4 : 0);
}

/* Prefixes are left out, since they cannot be told from the end of the instruction before. */
static bool decode_last_call(struct cursor code, struct instruction *call)
{
	enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, LONGEST_INDIRECT = 7 };
	size_t available = cursor_left(&code);
	if (available >= DIRECT_SIZE && code.end[-DIRECT_SIZE] == DIRECT) {
		struct cursor displacement = cursor_over(code.end - 4, 4, IS_HOST_BIG_ENDIAN);
		*call = (struct instruction){INSTRUCTION_CALL, DIRECT_SIZE,
					     (int32_t)cursor_u32(&displacement)};
		return true;
	}
	for (unsigned size = 2; size <= MIN(available, LONGEST_INDIRECT); size++) {
		const uint8_t *at = code.end - size;
		if (at[0] == INDIRECT && (at[1] >> 3 & 7) == 2 &&
		    1 + operand_size(at + 1, code.end) == size) {
			*call = (struct instruction){INSTRUCTION_INDIRECT_CALL, size};
			return true;
		}
	}
	return false;
}

/* lea DISTANCE(%rip), REG; and in code at a fixed address, mov $ADDRESS, REG. */
static void find_addresses(struct cursor code, uint64_t address, struct addresses *found)
{
	enum { LEA = 0x8d, RIP_RELATIVE = 0x05, LEA_SIZE = 6, MOVE_IMMEDIATE = 0xb8, MOVE_SIZE = 5 };
	for (; cursor_left(&code) >= MOVE_SIZE; code.at++, address++) {
		bool is_lea = code.at[0] == LEA && (code.at[1] & 0xc7) == RIP_RELATIVE &&
			      cursor_left(&code) >= LEA_SIZE;
		struct cursor operand = cursor_over(code.at + 1 + is_lea, 4, IS_HOST_BIG_ENDIAN);
		if (is_lea)
			vector_push(found, address + LEA_SIZE + (uint64_t)(int32_t)cursor_u32(&operand));
		else if ((code.at[0] & ~7) == MOVE_IMMEDIATE)
			vector_push(found, cursor_u32(&operand));
	}
}

static struct plt_entry decode_plt_entry(struct cursor code, uint64_t address, uint64_t stated_size)
{
	/* A static program states no size. Its entries are a jump and a nop, without the code for lazy
	 * binding. */
	bool is_short =
		stated_size == 8 || (cursor_left(&code) >= 8 && code_starts_with(code, "\xff\x25", 2) &&
				     memcmp(code.at + 6, "\x66\x90", 2) == 0);
	struct plt_entry entry = {.size = MIN(is_short ? 8 : 16, cursor_left(&code))};
	struct cursor bytes = cursor_take(&code, entry.size, 1);
	const uint8_t *start = bytes.at,
		      *jump = memmem(start, entry.size, "\xff\x25", 2); /* jmp *slot(%rip) */
	if (jump) {
		bytes.at = jump + 2;
		int32_t distance = (int32_t)cursor_u32(&bytes);
		entry.slot = address + (uint64_t)(bytes.at - start + distance);
	}
	return entry;
}

/* pause and lfence; or a lone int3, as when the kernel fills the return predictor. */
static bool is_speculation_trap(struct cursor code, int32_t distance)
{
	return code_starts_with(code, "\xf3\x90\x0f\xae\xe8", 5) ||
	       (distance == 1 && code_starts_with(code, "\xcc", 1));
}

/* pop %reg, of the first eight registers. */
static bool pops_return_address(struct cursor code)
{
	return (cursor_u8(&code) & 0xf8) == 0x58;
}

/* A short call forward, over pause and lfence. */
static bool is_thunk(struct cursor code)
{
	static const char rest[] = "\0\0\0\xf3\x90\x0f\xae\xe8";
	return cursor_left(&code) > sizeof rest && code.at[0] == 0xe8 &&
	       memcmp(code.at + 2, rest, sizeof rest - 1) == 0;
}

/* mov %reg,(%esp), and then ret or a jump to a return thunk. */
static bool is_retpoline_tail_32(struct cursor code)
{
	const uint8_t *at = cursor_bytes(&code, 4);
	return at && at[0] == 0x89 && (at[1] & 0xc7) == 0x04 && at[2] == 0x24 &&
	       (at[3] == 0xc3 || at[3] == 0xe9 || at[3] == 0xeb);
}

/* The same after a REX prefix. */
static bool is_retpoline_tail_64(struct cursor code)
{
	return (cursor_u8(&code) & 0xfb) == 0x48 && is_retpoline_tail_32(code);
}

/* mov (%rsp),%reg takes the return address, and lea 8(%rsp),%reg the caller's stack pointer. */
static bool is_set_jump(struct cursor block)
{
	bool reads_return_address = false, takes_stack_pointer = false;
	for (const uint8_t *at = block.at; block.end - at >= 5; at++) {
		if (at[3] != 0x24 || (at[0] & 0xfb) != 0x48)
			continue;
		reads_return_address |= at[1] == 0x8b && (at[2] & 0xc7) == 0x04;
		takes_stack_pointer |= at[1] == 0x8d && (at[2] & 0xc7) == 0x44 && at[4] == 8;
	}
	return reads_return_address && takes_stack_pointer;
}

/* mov %rsp,%rbx, or to one of %r12 to %r15 */
static bool saves_stack_pointer(struct cursor code, int reg)
{
	enum { BX = 3, R12 = 12, FROM_SP = 0xe0 };
	const uint8_t copy[] = {reg == BX ? 0x48 : 0x49, 0x89, (uint8_t)(FROM_SP | (reg & 7))};
	return (reg == BX || reg >= R12) && memmem(code.at, cursor_left(&code), copy, sizeof copy);
}

static const char ptwrite_signature[] = "\x0f\x0bperf,ptwrite  ";

static const uint8_t perf_numbers_64[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.uname = "x86_64",
	.uname_globs = {"x86_64"},
	.elf_machine = EM_X86_64,
	.compat = ARCH_I386,
	.alignment = 1,
	.syscall_size = 2,
	.decode = x86_decode_64,
	.find_addresses = find_addresses,
	.decode_last_call = decode_last_call,
	.decode_plt_entry = decode_plt_entry,
	.slot_relocations = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT},
	.ifunc_relocation = R_X86_64_IRELATIVE,
	.registers = {.code_mask = UINT64_MAX,
		      .word_size = 8,
		      .stack_pointer = 7,
		      .frame_pointer = 6,
		      .program_counter = 16,
		      .perf_numbers = perf_numbers_64,
		      .perf_mask = 0xff0fff},
	.idioms = {.is_thunk = is_thunk,
		   .is_retpoline_tail = is_retpoline_tail_64,
		   .is_speculation_trap = is_speculation_trap,
		   .pops_return_address = pops_return_address,
		   .is_set_jump = is_set_jump,
		   .saves_stack_pointer = saves_stack_pointer,
		   .ptwrite_signature = ptwrite_signature},
};

static const uint8_t perf_numbers_32[] = {0, 2, 3, 1, 7, 6, 4, 5, 8};
static const uint8_t context_slots_32[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};
static const struct signal_trampoline trampolines_32[] = {
	{"\x58\xb8\x77\x00\x00\x00\xcd\x80", 8, 4, context_slots_32}, /* sigreturn */
	{"\xb8\xad\x00\x00\x00\xcd\x80", 7, 160, context_slots_32},   /* rt_sigreturn */
};

const struct arch arch_i386 = {
	.name = "i386",
	.uname = "i686",
	.uname_globs = {"i*86"},
	.elf_machine = EM_386,
	.alignment = 1,
	.syscall_size = 2,
	.decode = x86_decode_32,
	.decode_last_call = decode_last_call,
	.decode_plt_entry = decode_plt_entry,
	.registers = {.code_mask = UINT32_MAX,
		      .word_size = 4,
		      .stack_pointer = 4,
		      .frame_pointer = 5,
		      .program_counter = 8,
		      .perf_numbers = perf_numbers_32,
		      .trampolines = trampolines_32,
		      .trampoline_count = COUNT_OF(trampolines_32)},
	.idioms = {.is_thunk = is_thunk,
		   .is_retpoline_tail = is_retpoline_tail_32,
		   .is_speculation_trap = is_speculation_trap,
		   .pops_return_address = pops_return_address,
		   .ptwrite_signature = ptwrite_signature},
};

/* No program is built for it, but a trace can pass through it. */
const struct arch arch_i8086 = {
	.name = "16-bit x86", .alignment = 1, .syscall_size = 2, .decode = x86_decode_16};
