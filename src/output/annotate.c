/* Writes functions as disassembly in the order of addresses, with each source line above its instructions. */
#include "arch/disassembler.h"
#include "output/format.h"
#include "output/source_cells.h"
#include "symbols/code.h"
#include "symbols/dwarf/inlines.h"

#include <inttypes.h>

/* Of a stretch without weight, this many instructions stay at each end. */
enum { CONTEXT = 4, MOST_BYTES = 1 << 20 };

struct annotated {
	uint64_t address;
	struct cost cost;
	uint64_t runs, times_taken;
	bool is_conditional;
	size_t text; /* its disassembly, in `texts` */
	struct source_line line;
};

struct annotator {
	const struct results *results;
	struct buffer *out;
	size_t screen_width; /* 0 if nothing is to be cut */
	struct disassembler disassembler;
	struct instruction_decoder decoder;

	/* Of one function. */
	struct program *program;
	enum architecture architecture;
	bool has_code;
	VECTOR(struct annotated) instructions;
	struct buffer texts;
	uint64_t weight;
	int count_width, address_width;
};

/* Contiguous code of a function, which can have more, such as a cold part. */
struct part {
	uint64_t start, end;
	struct cursor bytes; /* empty if they are not at hand */
};

/* A JIT may have put other code at the address since, so its code is found by name. */
static struct part part_of(const struct annotator *annotator, const struct site *site)
{
	struct program *program = site->program;
	const char *name = function_get(annotator->results->functions, site->function)->symbol;
	const struct code_load *load =
		name ? code_load_named(&program->code_loads, site->address, name) : NULL;
	if (load && load->bytes)
		return (struct part){load->start, load->end,
				     cursor_over(load->bytes, load->end - load->start, false)};
	if (program->code_loads.count)
		return (struct part){site->address, site->address + 1, cursor_over(NULL, 0, false)};
	uint64_t end;
	const struct symbol *symbol = symbol_table_find(&program->symbols, site->address, &end);
	struct cursor bytes = program_bytes(program, symbol ? symbol->start : site->address);
	if (symbol && cursor_left(&bytes) && end - symbol->start <= MOST_BYTES)
		return (struct part){symbol->start, end, bytes};
	return (struct part){site->address, site->address + 1, program_bytes(program, site->address)};
}

static void add_branch_target(struct annotator *annotator, uint64_t address, struct cursor bytes)
{
	struct program *program = annotator->program;
	struct instruction branch;
	instruction_decoder_reset(&annotator->decoder);
	if (program->code_loads.count || !arch_get(annotator->architecture)->decode ||
	    !arch_decode(annotator->architecture, &annotator->decoder, &bytes, &branch) ||
	    (branch.kind != INSTRUCTION_CALL && branch.kind != INSTRUCTION_JUMP &&
	     branch.kind != INSTRUCTION_CONDITIONAL))
		return;
	function_id target =
		program_function(program, address + branch.size + (uint64_t)(int64_t)branch.displacement);
	if (target == program_function(program, address) && branch.kind != INSTRUCTION_CALL)
		return;
	buffer_printf(&annotator->texts, " <%s>", function_name(annotator->results->functions, target));
}

/* Returns the instruction's size, or 0 if its bytes are not at hand. */
static size_t read_instruction(struct annotator *annotator, struct part part, uint64_t address)
{
	struct source_line line =
		line_finder_line(annotator->results->line_finder, annotator->program, address);
	vector_push(&annotator->instructions,
		    (struct annotated){address, .text = annotator->texts.count, .line = line});
	cursor_bytes(&part.bytes, address - part.start);
	size_t size = disassemble(&annotator->disassembler, part.bytes, address, annotator->architecture,
				  &annotator->texts);
	if (size)
		add_branch_target(annotator, address, part.bytes);
	buffer_add_byte(&annotator->texts, '\0');
	annotator->has_code |= size > 0;
	return size;
}

static void add_site(struct annotator *annotator, const struct site *site)
{
	struct annotated *instruction = &vector_last(&annotator->instructions);
	cost_add(&instruction->cost, site->cost);
	instruction->runs += site->runs;
	instruction->times_taken += site->times_taken;
	instruction->is_conditional |= site->is_conditional;
}

/* Reads the part that the first site lies in, and returns the first site after it. Past bytes that are no
 * instruction, it goes on at the next site. */
static struct site *const *read_part(struct annotator *annotator, struct site *const *site,
				     struct site *const *end)
{
	struct part part = part_of(annotator, *site);
	for (uint64_t at = part.start; at < part.end;) {
		size_t size = read_instruction(annotator, part, at);
		for (; site < end && (*site)->address < at + MAX(size, 1); site++)
			add_site(annotator, *site);
		at = size ? at + size : site < end ? (*site)->address : part.end;
	}
	return site;
}

static void read_function(struct annotator *annotator, const struct hot_function *function)
{
	annotator->instructions.count = annotator->texts.count = 0;
	annotator->has_code = false;
	struct site *const *site = function->sites, *const *end = site + function->site_count;
	while (!(*site)->program)
		site++;
	annotator->program = (*site)->program;
	annotator->architecture = program_architecture(annotator->program);
	if (annotator->architecture == ARCH_UNKNOWN) /* generated code has no ELF header */
		annotator->architecture = annotator->results->set->recordings.at[0]->machine.architecture;
	while (site < end)
		site = read_part(annotator, site, end);
}

static uint64_t count_of(const struct annotator *annotator, const struct annotated *instruction)
{
	return annotator->results->settings->has_calls ? instruction->runs : instruction->cost.count;
}

static void add_figures(struct annotator *annotator, const char *share, const char *count, const char *taken)
{
	buffer_printf(annotator->out, "%6s  %*s  ", share, annotator->count_width, count);
	if (annotator->results->settings->has_calls)
		buffer_printf(annotator->out, "%6s  ", taken);
}

static void end_text(struct annotator *annotator, size_t row_start, const char *text)
{
	enum { LEAST_WIDTH = 20 };
	size_t used = annotator->out->count - row_start;
	add_source_text(annotator->out, text,
			annotator->screen_width ? MAX(annotator->screen_width, used + LEAST_WIDTH) - used
						: 0);
	end_row(annotator->out);
}

static bool is_same_line(struct source_line a, struct source_line b)
{
	return a.source == b.source && a.number == b.number;
}

/* For inlined code, the line of the function itself that it came from. */
static void add_call_site(struct annotator *annotator, uint64_t address)
{
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	line_finder_frames(annotator->results->line_finder, annotator->program, address, &chain, positions);
	if (chain.count && positions[0].line)
		buffer_printf(annotator->out, " (from line %u)", positions[0].line);
}

/* A source line's percentage is the sum of the instructions listed below it. */
static void add_source_row(struct annotator *annotator, const struct annotated *first)
{
	uint64_t weight = 0;
	for (const struct annotated *at = first;
	     at <= &vector_last(&annotator->instructions) && is_same_line(at->line, first->line); at++)
		weight += at->cost.weight;
	size_t start = annotator->out->count;
	add_figures(annotator, weight ? show_percent(weight, annotator->weight).text : "", "", "");
	add_printable(annotator->out, first->line.source ? first->line.source->name : "??");
	buffer_printf(annotator->out, ":%u", first->line.number);
	add_call_site(annotator, first->address);
	buffer_add_text(annotator->out, "  ");
	const char *text = source_text_line(first->line.source, first->line.number);
	end_text(annotator, start, text ? text + strspn(text, " \t") : "");
}

static void add_instruction_row(struct annotator *annotator, const struct annotated *instruction)
{
	uint64_t count = count_of(annotator, instruction);
	size_t start = annotator->out->count;
	AUTO_FREE char *taken =
		format_text("%s%%", show_percent(instruction->times_taken, instruction->runs).text);
	add_figures(annotator,
		    count || instruction->cost.weight
			    ? show_percent(instruction->cost.weight, annotator->weight).text
			    : "",
		    count ? show_count(count).text : "", instruction->is_conditional && count ? taken : "");
	buffer_printf(annotator->out, "    %*" PRIx64 "  ", annotator->address_width, instruction->address);
	end_text(annotator, start, annotator->texts.at + instruction->text);
}

/* How many instructions to leave out from `index` on. */
static size_t cold_count(const struct annotator *annotator, size_t index, size_t last_warm)
{
	if (annotator->results->settings->is_verbose || index < last_warm + CONTEXT)
		return 0;
	size_t end = index;
	while (end < annotator->instructions.count && !annotator->instructions.at[end].cost.count &&
	       !annotator->instructions.at[end].cost.weight)
		end++;
	return end - index > 4 * CONTEXT ? end - index - CONTEXT : 0;
}

static void add_rows(struct annotator *annotator, struct destination *destination)
{
	struct source_line line = {0};
	for (size_t i = 0, last_warm = 0; i < annotator->instructions.count; i++) {
		size_t left_out = cold_count(annotator, i, last_warm);
		if (left_out) {
			add_figures(annotator, "", "", "");
			buffer_printf(annotator->out, "    ... %s instructions %s; -v shows them\n",
				      show_count(left_out).text,
				      annotator->results->settings->has_calls ? "that did not run"
									      : "without samples");
			i += left_out;
			line = (struct source_line){0};
		}
		const struct annotated *instruction = &annotator->instructions.at[i];
		if (!is_same_line(line, instruction->line))
			add_source_row(annotator, instruction);
		line = instruction->line;
		add_instruction_row(annotator, instruction);
		last_warm = instruction->cost.count || instruction->cost.weight ? i + 1 : last_warm;
		destination_spill(destination);
	}
}

static const char *how_to_get_code(const struct program *program)
{
	if (is_kernel_code(program->kind))
		return "record with --kcore, or give --vmlinux FILE";
	return program_is_generated(program) || program->kind == PROGRAM_GENERATED
		       ? "a JIT's is in its jitdump, not in its perf map"
		       : "give the program with --binary FILE";
}

static void add_heading(struct annotator *annotator, const struct hot_function *function)
{
	const struct results *results = annotator->results;
	const char *count = results->settings->has_calls ? "runs" : "samples";
	annotator->weight = function->cost.weight;
	annotator->count_width = (int)strlen(count);
	vector_each (instruction, &annotator->instructions) {
		annotator->count_width = MAX(annotator->count_width,
					     (int)strlen(show_count(count_of(annotator, instruction)).text));
		annotator->address_width = (64 - __builtin_clzll(instruction->address | 1) + 3) / 4;
	}

	function_id id = function->sites[0]->function;
	AUTO_FREE char *weight = describe_weight(results->settings, function->cost.weight);
	AUTO_FREE char *title =
		format_text("%s in %s: %s, %s%% of all", function_name(results->functions, id),
			    function_program_name(results->functions, id), weight,
			    show_percent(function->cost.weight, results->code.whole.weight).text);
	add_printable(annotator->out, title);
	if (!annotator->has_code)
		buffer_printf(annotator->out, "\nIts code is not at hand; %s.",
			      how_to_get_code(annotator->program));
	buffer_add_text(annotator->out, "\n\n");
	add_figures(annotator, "%", count, "taken");
	end_row(annotator->out);
}

static bool write_annotate(const struct results *results, struct destination *destination,
			   struct error *error)
{
	struct annotator annotator = {results, &destination->own.bytes,
				      results->settings->is_verbose ? 0 : destination->columns};
	vector_each (function, &results->hot_functions) {
		if (function > results->hot_functions.at)
			buffer_add_byte(annotator.out, '\n');
		read_function(&annotator, function);
		add_heading(&annotator, function);
		add_rows(&annotator, destination);
	}
	disassembler_free(&annotator.disassembler);
	instruction_decoder_free(&annotator.decoder);
	vector_free(&annotator.instructions);
	buffer_free(&annotator.texts);
	if (!results->hot_functions.count && results->settings->weight == WEIGHT_OFF_CPU)
		return fail_empty(
			error,
			"%s: nothing to annotate, since a wait runs no instructions; -o lines:- shows where waits begin",
			results->set->recordings.at[0]->name);
	return results->hot_functions.count ||
	       fail_empty(
		       error,
		       "%s: nothing to annotate, since no selected weight is at an address of a program; text needs "
		       "perf script --show-mmap-events",
		       results->set->recordings.at[0]->name);
}

static bool check_annotate(const struct recording_set *set UNUSED, struct error *error)
{
	return disassembler_require("annotate", error);
}

const struct format annotate_format = {
	.name = "annotate",
	.purpose = "source and disassembly of the hottest functions",
	.needs = NEEDS_SITES | NEEDS_LINES | NEEDS_HOT_FUNCTIONS,
	.check = check_annotate,
	.write = write_annotate,
};
