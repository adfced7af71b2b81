#include "arch/arch.h"

#include <fnmatch.h>

const struct arch *arch_get(enum architecture architecture)
{
	/* The text of a trace does not name its machine, and most traces are x86's. */
	static const struct arch unknown = {
		.name = "an unknown architecture", .alignment = 1, .syscall_size = 2};
	static const struct arch *const tables[ARCHITECTURES] = {
		[ARCH_UNKNOWN] = &unknown,  [ARCH_X86_64] = &arch_x86_64,   [ARCH_I386] = &arch_i386,
		[ARCH_I8086] = &arch_i8086, [ARCH_AARCH64] = &arch_aarch64, [ARCH_ARM] = &arch_arm,
	};
	return tables[architecture];
}

enum architecture arch_of_uname(const char *machine)
{
	for (enum architecture id = 0; id < ARCHITECTURES; id++) {
		const struct arch *arch = arch_get(id);
		for (size_t i = 0; i < COUNT_OF(arch->uname_globs) && arch->uname_globs[i]; i++)
			if (fnmatch(arch->uname_globs[i], machine, 0) == 0)
				return id;
	}
	return ARCH_UNKNOWN;
}

enum architecture arch_of_elf_machine(unsigned e_machine)
{
	for (enum architecture id = 0; id < ARCHITECTURES; id++)
		if (arch_get(id)->elf_machine == e_machine)
			return id;
	return ARCH_UNKNOWN;
}

enum architecture arch_of_perf_registers(uint64_t mask)
{
	for (enum architecture id = 0; id < ARCHITECTURES; id++) {
		/* Newer CPUs add registers above the first 32. */
		uint64_t usual = arch_get(id)->registers.perf_mask;
		if (usual && (mask & (usual | UINT32_MAX)) == usual)
			return id;
	}
	return ARCH_UNKNOWN;
}

bool arch_decode(enum architecture architecture, struct instruction_decoder *decoder, struct cursor *code,
		 struct instruction *instruction)
{
	const struct arch *arch = arch_get(architecture);
	return arch->decode && arch->decode(decoder, code, instruction);
}
