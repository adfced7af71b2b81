#include "pgo/fall_throughs.h"

#include "symbols/code.h"

struct flow {
	struct program *program;
	struct code_reader code;
	struct map scanned;  /* functions, by start */
	struct map previous; /* by instruction: the address of the one before it */
	struct map leaders;  /* the instructions that begin a block */
	struct map counts;
};

static bool is_call(enum instruction_kind kind)
{
	return kind == INSTRUCTION_CALL || kind == INSTRUCTION_INDIRECT_CALL;
}

static void scan_function(struct flow *flow, uint64_t start, uint64_t end)
{
	struct cursor code = program_bytes(flow->program, start);
	struct instruction instruction;
	for (uint64_t at = start, next; at < end && code_read(&flow->code, &code, &instruction); at = next) {
		next = at + instruction.size;
		map_put(&flow->previous, next, 0)->value = at;
		if (instruction.kind == INSTRUCTION_CONDITIONAL || instruction.kind == INSTRUCTION_JUMP)
			map_put(&flow->leaders, next + (uint64_t)(int64_t)instruction.displacement, 0)
				->value = true;
		if (instruction.kind == INSTRUCTION_CONDITIONAL)
			map_put(&flow->leaders, next, 0)->value = true;
	}
}

/* The targets of a jump table are known only where they were taken. */
static void find_blocks(struct flow *flow, const struct step *step)
{
	uint64_t end;
	const struct symbol *function = symbol_table_find(&flow->program->symbols, step->to, &end);
	if (function && !map_get(&flow->scanned, function->start, 0)) {
		map_put(&flow->scanned, function->start, 0)->value = true;
		scan_function(flow, function->start, end);
	}
	if (is_inside(step->from) && code_kind_at(&flow->code, step->from) == INSTRUCTION_INDIRECT_JUMP)
		map_put(&flow->leaders, step->to, 0)->value = true;
}

static void count_entry(struct flow *flow, uint64_t address, uint64_t count)
{
	uint64_t previous = map_get(&flow->previous, address, 0);
	if (previous && map_get(&flow->leaders, address, 0))
		map_put(&flow->counts, previous, address)->value += count;
}

/* A return goes on where its call left off, which for the caller's blocks is a fall-through too. */
static void count_return(struct flow *flow, const struct step *step)
{
	uint64_t previous = map_get(&flow->previous, step->to, 0);
	bool may_be_return =
		step->from == OUTSIDE ||
		(is_inside(step->from) && code_kind_at(&flow->code, step->from) == INSTRUCTION_RETURN);
	if (may_be_return && previous && is_call(code_kind_at(&flow->code, previous)))
		count_entry(flow, step->to, step->count);
}

static void count_range(struct flow *flow, const struct row *range)
{
	for (uint64_t at = range->second; at > range->first; at = map_get(&flow->previous, at, 0))
		count_entry(flow, at, range->count);
}

struct rows profile_fall_throughs(const struct profile *profile)
{
	struct flow flow = {profile->program};
	struct steps steps = profile_steps(profile);
	struct rows ranges = profile_ranges(profile);
	code_reader_init(&flow.code, profile->program);
	vector_each (step, &steps)
		if (is_inside(step->to))
			find_blocks(&flow, step);
	vector_each (step, &steps)
		count_return(&flow, step);
	vector_each (range, &ranges)
		count_range(&flow, range);

	code_reader_deinit(&flow.code);
	map_free(&flow.scanned);
	map_free(&flow.previous);
	map_free(&flow.leaders);
	vector_free(&ranges);
	vector_free(&steps);
	return rows_take(&flow.counts);
}
