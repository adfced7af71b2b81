/* All that perfreel knows of a CPU architecture is in one table, struct arch. x86.c, arm64.c and arm.c fill
 * it in, and no code outside arch/ and the packet decoders knows an opcode or a register number. */
#pragma once

#include "arch/instruction.h"
#include "base/vector.h"

/* Each mode of a CPU that has instructions of its own counts as an architecture. */
enum architecture {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_I386,
	ARCH_I8086,
	ARCH_AARCH64,
	ARCH_ARM,
	ARCHITECTURES,
};

/* The code that a signal handler returns to, where the kernel gives it no unwind rules. */
struct signal_trampoline {
	const char *code;
	uint8_t code_size;
	uint16_t context;     /* where the interrupted registers lie, in bytes from the stack pointer */
	const uint8_t *slots; /* the word that holds each register there, or NULL if they are in order */
};

/* What unwinding needs. Registers go by DWARF's numbers. */
struct arch_registers {
	uint64_t code_mask; /* clears pointer authentication codes and the Thumb bit */
	uint8_t word_size;
	uint8_t stack_pointer, frame_pointer, program_counter;
	uint8_t link_register;	     /* 0 if calls push the return address */
	const uint8_t *perf_numbers; /* perf's number for each register, or NULL if they are DWARF's */
	uint64_t perf_mask;	     /* the registers that perf always asks for; 0 if that tells nothing */
	const struct signal_trampoline *trampolines;
	size_t trampoline_count;
};

/* An entry of a procedure linkage table. */
struct plt_entry {
	uint64_t size;
	uint64_t slot; /* the address of the GOT slot that it jumps through, or 0 */
};

struct addresses {
	uint64_t *at;
	size_t count, capacity;
};

/* Idioms of compilers and C libraries that decide how a branch changes the call stack. Each function tests
 * the code that the cursor starts at, and is NULL where the architecture has no such idiom. */
struct arch_idioms {
	/* A function that only passes control on: a retpoline, a return thunk or a linker's veneer. */
	bool (*is_thunk)(struct cursor function);
	/* The end of a retpoline, which replaces its return address and returns. */
	bool (*is_retpoline_tail)(struct cursor);
	/* What a thunk's call jumps over, `distance` bytes, to catch speculation. */
	bool (*is_speculation_trap)(struct cursor, int32_t distance);
	/* Code that takes its return address off the stack as soon as it is called. */
	bool (*pops_return_address)(struct cursor);
	/* Whether the first block of a function saves its caller's place, as setjmp() does. */
	bool (*is_set_jump)(struct cursor block);
	/* Whether the code has copied the stack pointer to `reg`, and calls leave that register alone. */
	bool (*saves_stack_pointer)(struct cursor, int reg);
	/* What precedes the branches of perf's emulated PTWRITE (see perf-intel-pt(1)), or NULL. */
	const char *ptwrite_signature;
};

struct arch {
	const char *name;
	const char *uname;	    /* what uname -m usually prints */
	const char *uname_globs[2]; /* match all that it may print */
	uint16_t elf_machine;
	enum architecture compat; /* of the 32-bit processes that its kernel runs, if any */
	uint8_t alignment;	  /* of instructions */
	uint8_t syscall_size;	  /* a restarted system call resumes this far back */
	uint8_t symbol_mode_bits; /* the low bits of a function symbol that are not its address */

	/* Steps `code` over one instruction; false if there is none. NULL if this build cannot decode the
	 * architecture. It is fastest when called along straight code. */
	bool (*decode)(struct instruction_decoder *, struct cursor *code, struct instruction *);
	/* Whether `code` can end in a call, which is then decoded. It needs no library. Where instructions
	 * differ in length, the end of another instruction can look like a call. NULL if it is not known. */
	bool (*decode_last_call)(struct cursor code, struct instruction *);

	/* Adds the addresses that `code`, which runs at `address`, may put in a register. Some are false.
	 * NULL if it is not known. */
	void (*find_addresses)(struct cursor code, uint64_t address, struct addresses *);

	/* The first entry in `code`, which runs at `address`. `stated_size` is the section's sh_entsize. */
	struct plt_entry (*decode_plt_entry)(struct cursor code, uint64_t address, uint64_t stated_size);
	uint32_t slot_relocations[2]; /* the types that put a function's address in a GOT slot */
	uint32_t ifunc_relocation;    /* the type that puts there what an IFUNC's resolver returns */

	struct arch_registers registers;
	struct arch_idioms idioms;
};

enum { LONGEST_INSTRUCTION = 15 };

extern const struct arch arch_x86_64, arch_i386, arch_i8086, arch_aarch64, arch_arm;

/* Never NULL: the table of ARCH_UNKNOWN has no functions. */
const struct arch *arch_get(enum architecture);

enum architecture arch_of_uname(const char *machine);
enum architecture arch_of_elf_machine(unsigned e_machine);

/* For a recording that does not name its machine: perf asks each for a different set of registers. */
enum architecture arch_of_perf_registers(uint64_t mask);

/* Calls the architecture's `decode`. False if it has none. */
bool arch_decode(enum architecture, struct instruction_decoder *, struct cursor *code, struct instruction *);
