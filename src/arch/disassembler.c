#include "arch/disassembler.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>

bool disassembler_require(const char *purpose UNUSED, struct error *error UNUSED)
{
	return true;
}

static void close_capstone(struct disassembler *disassembler)
{
	for (size_t i = 0; i < ARCHITECTURES; i++) {
		if (disassembler->instructions[i]) {
			cs_free(disassembler->instructions[i], 1);
			cs_close(&disassembler->handles[i]);
		}
	}
}

static bool open_capstone(enum architecture architecture, csh *handle)
{
	static const struct {
		bool is_known;
		cs_arch arch;
		cs_mode mode;
	} targets[ARCHITECTURES] = {
		[ARCH_X86_64] = {true, CS_ARCH_X86, CS_MODE_64},
		[ARCH_I386] = {true, CS_ARCH_X86, CS_MODE_32},
		[ARCH_I8086] = {true, CS_ARCH_X86, CS_MODE_16},
		[ARCH_AARCH64] = {true, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN},
	};
	if (!targets[architecture].is_known ||
	    cs_open(targets[architecture].arch, targets[architecture].mode, handle) != CS_ERR_OK)
		return false;
	if (targets[architecture].arch == CS_ARCH_X86)
		cs_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	return true;
}

/* Appends the first instruction of `code` and returns its size; 0 if capstone does not know it. */
static size_t ask_capstone(struct disassembler *disassembler, struct cursor code, uint64_t address,
			   enum architecture architecture, struct buffer *out)
{
	csh *handle = &disassembler->handles[architecture];
	if (!disassembler->instructions[architecture] && open_capstone(architecture, handle))
		disassembler->instructions[architecture] = cs_malloc(*handle);
	cs_insn *known = disassembler->instructions[architecture];
	size_t size = cursor_left(&code);
	if (!known || !cs_disasm_iter(*handle, &code.at, &size, &address, known))
		return 0;
	buffer_printf(out, "%s%s%s", known->mnemonic, known->op_str[0] ? " " : "", known->op_str);
	return known->size;
}

#else

bool disassembler_require(const char *purpose, struct error *error)
{
	return fail(
		error,
		"%s needs a disassembler, and this perfreel was built without capstone; install libcapstone-dev "
		"(capstone-devel on Fedora) and build it again",
		purpose);
}

static void close_capstone(struct disassembler *disassembler UNUSED)
{
}

static size_t ask_capstone(struct disassembler *disassembler UNUSED, struct cursor code UNUSED,
			   uint64_t address UNUSED, enum architecture architecture UNUSED,
			   struct buffer *out UNUSED)
{
	return 0;
}

#endif

void disassembler_free(struct disassembler *disassembler)
{
	close_capstone(disassembler);
	instruction_decoder_free(&disassembler->decoder);
}

size_t disassemble(struct disassembler *disassembler, struct cursor code, uint64_t address,
		   enum architecture architecture, struct buffer *out)
{
	if (!arch_get(architecture)->decode)
		return ask_capstone(disassembler, code, address, architecture, out);

	/* Our own decoder says where the instruction ends, since capstone misreads some. */
	const uint8_t *bytes = code.at;
	struct instruction measured;
	instruction_decoder_reset(&disassembler->decoder);
	if (!arch_decode(architecture, &disassembler->decoder, &code, &measured))
		return 0;
	size_t start = out->count;
	if (ask_capstone(disassembler, cursor_over(bytes, measured.size, false), address, architecture,
			 out) == measured.size)
		return measured.size;
	out->count = start;
	for (size_t i = 0; i < measured.size; i++)
		buffer_printf(out, "%s0x%02x", i ? ", " : ".byte ", bytes[i]);
	return measured.size;
}
