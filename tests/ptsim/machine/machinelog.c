/* A qemu-system-x86_64 plugin that logs what each CPU executes. See machinelog.h.
 * The CPUs must take turns on one thread, and the machine's memory must be the shared file "memory". */
#include "machinelog.h"

#include "../buffer.h"
#include "../qemu.h"
#include "../x86.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int qemu_plugin_version = 1;

/* Further words of QEMU 7.2's register file. */
enum { IDT_BASE = 51, CR3 = 56 };
enum { PAGE = 4096, VECTORS = 256, BREAKPOINT = 0xcc };

struct translation {
	int64_t first; /* in "instructions"; -1 until it has run while logging */
	uint16_t count;
	uint8_t branch;
	bool is_request, ends_in_breakpoint, is_handler;
	uint64_t addresses[];
};

struct cpu {
	const struct translation *last;
	uint64_t started; /* how many of its instructions */
};

static const char *folder;
static const uint8_t *memory;
static FILE *steps, *instructions;
static bool is_logging;
static uint64_t started; /* instructions, since the last block began */
static struct cpu cpus[CPUS], *running = cpus;

static FILE *create(const char *name)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/%s", folder, name);
	FILE *file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	return file;
}

/* Walks four levels of page tables. */
static const void *host_address(const uint64_t *registers, uint64_t address)
{
	enum { IS_PRESENT = 1, IS_HUGE = 0x80 };
	const uint64_t frame_mask = 0xffffffffff000;
	uint64_t entry = registers[CR3];
	for (unsigned shift = 39;; shift -= 9) {
		entry = ((const uint64_t *)(memory + (entry & frame_mask)))[address >> shift & 511];
		if (!(entry & IS_PRESENT))
			errx(1, "%#lx is not mapped in the machine", address);
		uint64_t within = (1ul << shift) - 1;
		if (shift == 12 || entry & IS_HUGE)
			return memory + (entry & frame_mask & ~within) + (address & within);
	}
}

static void save(const uint64_t *registers, const char *name, uint64_t address, uint64_t size)
{
	FILE *file = create(name);
	for (uint64_t end = address + size, part; address < end; address += part) {
		part = PAGE - address % PAGE < end - address ? PAGE - address % PAGE : end - address;
		fwrite(host_address(registers, address), 1, part, file);
	}
	if (fclose(file))
		err(1, "%s", name);
}

static void serve_request(const uint64_t *registers)
{
	if (registers[RDI] == REQUEST_SAVE)
		save(registers, host_address(registers, registers[RSI]), registers[RDX], registers[RCX]);
	else
		is_logging = registers[RDI] == REQUEST_START;
	if (registers[RDI] == REQUEST_START) {
		fclose(steps);
		steps = create("steps");
		memset(cpus, 0, sizeof cpus);
	}
	fflush(NULL);
}

static bool is_handler(const uint64_t *registers, uint64_t address)
{
	const uint16_t *gate = host_address(registers, registers[IDT_BASE]);
	for (int vector = 0; vector < VECTORS; vector++, gate += 8)
		if (address ==
		    (gate[0] | (uint64_t)gate[3] << 16 | (uint64_t)gate[4] << 32 | (uint64_t)gate[5] << 48))
			return true;
	return false;
}

static void describe(struct translation *block, const uint64_t *registers)
{
	block->first = ftell(instructions) / (long)sizeof *block->addresses;
	fwrite(block->addresses, sizeof *block->addresses, block->count + 1, instructions);
	block->is_handler = is_handler(registers, block->addresses[0]);
}

/* Where the CPU's last block led is known only now that `next` begins. */
static void log_step(unsigned index, const struct translation *next, const uint64_t *registers)
{
	const struct translation *block = cpus[index].last;
	struct machine_step step = {block->first,	  cpus[index].started, index,
				    block->branch,	  next->addresses[0],  registers[RSP],
				    .cr3 = registers[CR3]};
	if (next->is_handler) {
		/* The CPU aligns the stack to 16 bytes, and pushes five words and perhaps an error code. */
		const uint64_t *frame = host_address(registers, registers[RSP] | 8);
		step.handler = step.to;
		step.to = frame[0];
		step.stack_pointer = frame[3];
		if (block->ends_in_breakpoint && step.count == block->count) /* PT reports it like a fault */
			step.to--;
	}
	/* An instruction that faulted, or has another round of REP to go, has not retired. */
	step.count -= step.to == block->addresses[step.count - 1];
	if (step.count < block->count)
		step.branch = BR_NONE;
	if (step.count || step.handler)
		fwrite_unlocked(&step, sizeof step, 1, steps);
}

static void on_block(unsigned index, void *data)
{
	struct translation *block = data;
	if (block->is_request)
		serve_request(GUEST_REGISTERS);
	if (!is_logging)
		return;
	running->started = started;
	started = 0;
	running = &cpus[index];
	if (block->first < 0)
		describe(block, GUEST_REGISTERS);
	if (running->last)
		log_step(index, block, GUEST_REGISTERS);
	running->last = block;
}

static void on_translate(plugin_id id UNUSED, struct tb *tb)
{
	static const uint8_t request[] = {REQUEST_INSTRUCTION};
	size_t count = qemu_plugin_tb_n_insns(tb);
	struct translation *block = calloc(1, sizeof *block + (count + 1) * sizeof *block->addresses);
	for (size_t i = 0; i < count; i++) {
		struct insn *insn = qemu_plugin_tb_get_insn(tb, i);
		block->addresses[i] = qemu_plugin_insn_vaddr(insn);
		block->addresses[i + 1] = block->addresses[i] + qemu_plugin_insn_size(insn);
		qemu_plugin_register_vcpu_insn_exec_inline(insn, INLINE_ADD, &started, 1);
	}
	struct insn *first = qemu_plugin_tb_get_insn(tb, 0), *last = qemu_plugin_tb_get_insn(tb, count - 1);
	struct block ending = {0};
	if (qemu_plugin_insn_size(last)) {
		classify(&ending, qemu_plugin_insn_data(last), qemu_plugin_insn_size(last));
		block->ends_in_breakpoint = *(const uint8_t *)qemu_plugin_insn_data(last) == BREAKPOINT;
	}
	block->first = -1;
	block->count = count;
	block->branch = ending.branch;
	block->is_request = qemu_plugin_insn_size(first) == sizeof request &&
			    memcmp(qemu_plugin_insn_data(first), request, sizeof request) == 0;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, NO_REGS, block);
}

int qemu_plugin_install(plugin_id id, const void *info UNUSED, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4) != 0) {
		fputs("usage: -plugin machinelog.so,out=FOLDER\n", stderr);
		return -1;
	}
	char path[4096];
	folder = strdup(argv[0] + 4);
	snprintf(path, sizeof path, "%s/memory", folder);
	int descriptor = open(path, O_RDONLY);
	memory = mmap(NULL, lseek(descriptor, 0, SEEK_END), PROT_READ, MAP_SHARED, descriptor, 0);
	if (memory == MAP_FAILED)
		err(1, "%s", path);
	steps = create("steps");
	instructions = create("instructions");
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	return 0;
}
