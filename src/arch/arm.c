/* 32-bit Arm. Its stacks are unwound, but its instructions are not decoded. */
#include "arch/arch.h"

#include <elf.h>

const struct arch arch_arm = {
	.name = "AArch32",
	.uname = "armv7l",
	.uname_globs = {"arm*"},
	.elf_machine = EM_ARM,
	.alignment = 2,
	.symbol_mode_bits = 1, /* set for Thumb code */
	.registers = {.code_mask = UINT32_MAX - 1,
		      .word_size = 4,
		      .stack_pointer = 13,
		      .frame_pointer = 11,
		      .program_counter = 15,
		      .link_register = 14},
};
