/* A CPU is only ever sampled at the start of an instruction, and a return address follows a call. In another
 * build, code has moved, and most addresses break these rules. Dates are of no help: a download makes an old
 * file new, and a package manager makes a new one old.
 *
 * Some code has data between its instructions. So an address counts only if it can be reached by decoding
 * straight on from the start of its function or from the target of a branch. */
#include "symbols/fit.h"

#include "arch/arch.h"
#include "symbols/program.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { MOST_KEPT = 4096, MOST_TESTED = 256, LARGEST_FUNCTION = 1 << 15 };

bool inode_ids_differ(const struct inode_id *a, const struct inode_id *b)
{
	return a->number && b->number &&
	       (a->number != b->number || (a->generation && b->generation && a->generation != b->generation));
}

void fit_evidence_add(struct fit_evidence *evidence, uint64_t offset, bool is_return)
{
	if (evidence->offsets.count < MOST_KEPT)
		map_put(&evidence->offsets, offset, is_return)->value = 1;
}

bool fit_is_replaced(const struct fit_evidence *evidence, int descriptor)
{
	struct stat status;
	if (fstat(descriptor, &status) ||
	    status.st_dev != makedev(evidence->inode.major, evidence->inode.minor))
		return false;
	union {
		long room; /* which the request's number asks for, although file systems write an int */
		uint32_t number;
	} generation = {0};
	ioctl(descriptor, FS_IOC_GETVERSION, &generation);
	return inode_ids_differ(&evidence->inode,
				&(struct inode_id){.number = status.st_ino, .generation = generation.number});
}

enum byte_role { BYTE_UNKNOWN, BYTE_STARTS_INSTRUCTION, BYTE_IN_INSTRUCTION };

struct fit_test {
	const struct program *program;
	const struct arch *arch;
	struct instruction_decoder decoder;
	const struct symbol *function; /* that was decoded last */
	VECTOR(uint8_t) roles;	       /* of its bytes */
	struct fit_score fit;
};

static bool falls_through(const struct instruction *instruction)
{
	return !instruction_is_branch(instruction) || instruction->kind == INSTRUCTION_CONDITIONAL ||
	       instruction->kind == INSTRUCTION_CALL || instruction->kind == INSTRUCTION_INDIRECT_CALL ||
	       instruction->kind == INSTRUCTION_FAR_CALL;
}

static void decode_function(struct fit_test *test, const struct symbol *function)
{
	struct cursor code = program_segment_bytes(test->program, function->start);
	size_t size = MIN(MIN(function->end - function->start, cursor_left(&code)), LARGEST_FUNCTION);
	test->function = function;
	test->roles.count = 0;
	vector_extend_to(&test->roles, size);
	VECTOR(uint64_t) targets = {0};
	vector_push(&targets, 0);
	while (targets.count) {
		uint64_t at = targets.at[--targets.count];
		while (at < size && test->roles.at[at] != BYTE_STARTS_INSTRUCTION) {
			struct cursor rest = code;
			struct instruction instruction;
			rest.at += at;
			test->roles.at[at] = BYTE_STARTS_INSTRUCTION;
			if (!test->arch->decode(&test->decoder, &rest, &instruction))
				break;
			for (uint64_t inner = at + 1; inner < MIN(at + instruction.size, size); inner++)
				if (test->roles.at[inner] == BYTE_UNKNOWN)
					test->roles.at[inner] = BYTE_IN_INSTRUCTION;
			at += instruction.size;
			if (instruction.kind == INSTRUCTION_CONDITIONAL ||
			    instruction.kind == INSTRUCTION_JUMP)
				vector_push(&targets, at + (uint64_t)(int64_t)instruction.displacement);
			if (!falls_through(&instruction))
				break;
		}
	}
	vector_free(&targets);
}

/* Where all instructions have one size, any sampled address fits any file. */
static enum byte_role role_of(struct fit_test *test, const struct symbol *function, uint64_t address)
{
	if (!function || !test->arch->decode || test->arch->alignment > 1)
		return BYTE_UNKNOWN;
	if (function != test->function)
		decode_function(test, function);
	return address - function->start < test->roles.count ? test->roles.at[address - function->start]
							     : BYTE_UNKNOWN;
}

static bool follows_call(const struct fit_test *test, const struct load_segment *segment, uint64_t skipped)
{
	size_t size = MIN(skipped, LONGEST_INSTRUCTION);
	return test->arch->decode_last_call(cursor_over(segment->bytes + skipped - size, size, false),
					    &(struct instruction){0});
}

static const struct load_segment *segment_at(const struct program *program, uint64_t offset)
{
	vector_each (segment, &program->segments)
		if (segment->is_code && offset - segment->offset < segment->size)
			return segment;
	return NULL;
}

static void test_offset(struct fit_test *test, uint64_t offset, bool is_return)
{
	const struct load_segment *segment = segment_at(test->program, offset);
	if (!segment) {
		/* A chain without frame pointers strays into the data that older linkers map with the code.
		 */
		test->fit.tested += !is_return;
		test->fit.impossible += !is_return;
		return;
	}
	uint64_t skipped = offset - segment->offset, address = segment->address + skipped, end;
	const struct symbol *function = symbol_table_find(&test->program->symbols, address, &end);
	/* Such a chain also picks up pointers to functions. Go returns to one byte after a function's start.
	 */
	if (!segment->bytes || (is_return && (!function || address - function->start <= 1)))
		return;
	enum byte_role role = role_of(test, function, address);
	bool tests_call = is_return && test->arch->decode_last_call;
	test->fit.tested += role != BYTE_UNKNOWN || tests_call;
	if (role == BYTE_IN_INSTRUCTION)
		test->fit.impossible++;
	else if (tests_call && !follows_call(test, segment, skipped))
		test->fit.unlikely++;
}

struct fit_score fit_measure(const struct program *program, const struct fit_evidence *evidence)
{
	struct fit_test test = {program, arch_get(arch_of_elf_machine(program->file.header.e_machine))};
	VECTOR(uint64_t) sorted = {0};
	map_each (entry, &evidence->offsets)
		vector_push(&sorted, entry->first << 1 | entry->second);
	vector_sort(&sorted, compare_u64);
	for (size_t i = 0; i < sorted.count; i += sorted.count / MOST_TESTED + 1)
		test_offset(&test, sorted.at[i] >> 1, sorted.at[i] & 1);
	vector_free(&sorted);
	vector_free(&test.roles);
	instruction_decoder_free(&test.decoder);
	return test.fit;
}

/* The right file can have a stray address too, where the record of a later mapping was lost. */
bool fit_is_mismatch(struct fit_score fit, bool is_doubted)
{
	unsigned least = is_doubted ? 1 : 2, wrong = fit.impossible + fit.unlikely;
	return (fit.impossible >= least && fit.impossible * (is_doubted ? 50 : 20) >= fit.tested) ||
	       (wrong > least && wrong * 3 >= fit.tested);
}
