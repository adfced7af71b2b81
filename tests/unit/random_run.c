#include "random_run.h"

#include "unit.h"

#include <intel-pt.h>
#include <stdbool.h>

enum {
	INSTRUCTIONS = 150,
	STEPS = 3000,
	TRACE_SIZE = 1 << 17,
	RING_SIZE = 64,
	LONGEST_TNT = 47,
	SHORT_TNT = 6
};
enum kind { NOP, LONG_NOP, CONDITIONAL, JUMP, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, SYSCALL, KINDS };

static const struct {
	const char *opcode;
	size_t opcode_size;
	bool has_target;
} encodings[KINDS] = {
	[NOP] = {"\x90", 1},
	[LONG_NOP] = {"\x66\x0f\x1f\x04\x00", 5},
	[CONDITIONAL] = {"\x0f\x84", 2, true},
	[JUMP] = {"\xe9", 1, true},
	[CALL] = {"\xe8", 1, true},
	[INDIRECT_JUMP] = {"\x41\xff\xe0", 3},
	[INDIRECT_CALL] = {"\xff\xd0", 2},
	[RETURN] = {"\xc3", 1},
	[SYSCALL] = {"\x0f\x05", 2},
};

struct cpu {
	uint64_t seed;
	struct {
		enum kind kind;
		size_t target;
		uint64_t address;
	} program[INSTRUCTIONS + 1];
	bool compresses_returns, defers_tips;
	struct pt_encoder *encoder;
	uint64_t last_address, bits;
	uint8_t bit_count;
	struct executed deferred;
	size_t ring[RING_SIZE], ring_top, ring_depth;
};

/* Direct jumps and calls only go forwards, so that no loop runs without packets. */
static void write_program(struct cpu *cpu, struct buffer *code)
{
	uint64_t address = RUN_CODE_ADDRESS;
	for (size_t i = 0; i <= INSTRUCTIONS; i++) {
		enum kind kind = i + 1 >= INSTRUCTIONS ? INDIRECT_JUMP
						       : random_below(&cpu->seed, i % 8 ? SYSCALL : KINDS);
		size_t first = kind == JUMP || kind == CALL ? i + 1 : 0;
		cpu->program[i].kind = kind;
		cpu->program[i].target = first + random_below(&cpu->seed, (uint32_t)(INSTRUCTIONS - first));
		cpu->program[i].address = address;
		address += encodings[kind].opcode_size + (encodings[kind].has_target ? 4 : 0);
	}
	for (size_t i = 0; i < INSTRUCTIONS; i++) {
		uint32_t distance = (uint32_t)(cpu->program[cpu->program[i].target].address -
					       cpu->program[i + 1].address);
		buffer_add(code, encodings[cpu->program[i].kind].opcode,
			   encodings[cpu->program[i].kind].opcode_size);
		for (unsigned byte = 0; encodings[cpu->program[i].kind].has_target && byte < 4; byte++)
			buffer_add_byte(code, (char)(distance >> 8 * byte));
	}
}

static void send(struct cpu *cpu, struct pt_packet packet)
{
	assert_true(pt_enc_next(cpu->encoder, &packet) > 0);
	while (random_below(&cpu->seed, 8) == 0)
		pt_enc_next(cpu->encoder, &(struct pt_packet){.type = ppt_pad});
}

static void send_address(struct cpu *cpu, enum pt_packet_type type, uint64_t address)
{
	static const enum pt_ip_compression forms[] = {pt_ipc_full, pt_ipc_sext_48, pt_ipc_update_48,
						       pt_ipc_update_32, pt_ipc_update_16};
	enum pt_ip_compression form =
		forms[random_below(&cpu->seed, (address ^ cpu->last_address) >> 16 ? 4 : 5)];
	send(cpu, (struct pt_packet){.type = type, .payload.ip = {form, address}});
	cpu->last_address = address;
}

static void flush_bits(struct cpu *cpu)
{
	bool is_long = cpu->bit_count > SHORT_TNT || random_below(&cpu->seed, 10) == 0;
	if (cpu->bit_count)
		send(cpu, (struct pt_packet){.type = is_long ? ppt_tnt_64 : ppt_tnt_8,
					     .payload.tnt = {cpu->bit_count, cpu->bits}});
	vector_each (address, &cpu->deferred)
		send_address(cpu, ppt_tip, *address);
	cpu->bits = cpu->bit_count = 0;
	cpu->deferred.count = 0;
}

static void add_bit(struct cpu *cpu, bool bit)
{
	cpu->bits = cpu->bits << 1 | bit;
	if (++cpu->bit_count == LONGEST_TNT || random_below(&cpu->seed, 6) == 0)
		flush_bits(cpu);
}

static size_t branch_anywhere(struct cpu *cpu, bool may_defer)
{
	size_t target = random_below(&cpu->seed, INSTRUCTIONS);
	vector_push(&cpu->deferred, cpu->program[target].address);
	if (!may_defer || !cpu->defers_tips || !cpu->bit_count)
		flush_bits(cpu);
	return target;
}

static void send_psb(struct cpu *cpu, uint64_t address)
{
	flush_bits(cpu);
	send(cpu, (struct pt_packet){.type = ppt_psb});
	cpu->last_address = cpu->ring_depth = 0;
	send(cpu,
	     (struct pt_packet){.type = ppt_mode, .payload.mode = {.leaf = pt_mol_exec, .bits.exec.csl = 1}});
	send_address(cpu, ppt_fup, address);
	send(cpu, (struct pt_packet){.type = ppt_psbend});
}

static void pause_tracing(struct cpu *cpu, uint64_t interrupted_at, uint64_t resume_address)
{
	flush_bits(cpu);
	if (interrupted_at)
		send_address(cpu, ppt_fup, interrupted_at);
	send(cpu, (struct pt_packet){.type = ppt_tip_pgd});
	if (resume_address)
		send_address(cpu, ppt_tip_pge, resume_address);
}

/* Returns the index of the next instruction. */
static size_t execute(struct cpu *cpu, size_t index)
{
	enum kind kind = cpu->program[index].kind;
	bool is_taken = random_below(&cpu->seed, 2);
	if (kind == INDIRECT_CALL || (kind == CALL && cpu->program[index].target != index + 1)) {
		cpu->ring[++cpu->ring_top % RING_SIZE] = index + 1;
		cpu->ring_depth += cpu->ring_depth < RING_SIZE;
	}
	switch (kind) {
	case CONDITIONAL: add_bit(cpu, is_taken); return is_taken ? cpu->program[index].target : index + 1;
	case JUMP:
	case CALL: return cpu->program[index].target;
	case INDIRECT_JUMP:
	case INDIRECT_CALL: return branch_anywhere(cpu, true);
	case SYSCALL: pause_tracing(cpu, 0, cpu->program[index + 1].address); return index + 1;
	case RETURN:
		if (!cpu->compresses_returns || !cpu->ring_depth)
			return branch_anywhere(cpu, false);
		add_bit(cpu, true);
		cpu->ring_depth--;
		return cpu->ring[cpu->ring_top-- % RING_SIZE];
	default: return index + 1;
	}
}

struct random_run random_run_make(uint64_t seed)
{
	struct random_run run = {0};
	struct cpu cpu = {.seed = seed, .compresses_returns = seed % 4, .defers_tips = seed % 3 == 0};
	struct pt_config config;
	write_program(&cpu, &run.code);
	pt_config_init(&config);
	config.begin = (uint8_t *)buffer_room(&run.trace, TRACE_SIZE);
	config.end = config.begin + TRACE_SIZE;
	cpu.encoder = pt_alloc_encoder(&config);

	size_t index = 0;
	send_psb(&cpu, RUN_CODE_ADDRESS);
	for (size_t step = 0; step < STEPS; step++) {
		vector_push(&run.executed, cpu.program[index].address);
		index = execute(&cpu, index);
		uint32_t chance = random_below(&cpu.seed, 200);
		if (chance == 0)
			send_psb(&cpu, cpu.program[index].address);
		else if (chance == 1)
			pause_tracing(&cpu, cpu.program[index].address, cpu.program[index].address);
	}
	pause_tracing(&cpu, cpu.program[index].address, 0);
	uint64_t size;
	pt_enc_get_offset(cpu.encoder, &size);
	run.trace.count = size;
	pt_free_encoder(cpu.encoder);
	vector_free(&cpu.deferred);
	return run;
}

void random_run_free(struct random_run *run)
{
	buffer_free(&run->code);
	buffer_free(&run->trace);
	vector_free(&run->executed);
}
