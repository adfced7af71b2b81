/* Random programs with random packets decode to what ran, as in libipt, wherever the chunks are cut. */
#include "random_run.h"
#include "unit.h"

#include "recording/builder.h"
#include "trace/decoder.h"

#include <intel-pt.h>

static int read_code(uint8_t *to, size_t size, const struct pt_asid *asid UNUSED, uint64_t address,
		     void *context)
{
	const struct buffer *code = context;
	if (address - RUN_CODE_ADDRESS >= code->count)
		return -pte_nomap;
	size = MIN(size, code->count - (address - RUN_CODE_ADDRESS));
	memcpy(to, code->at + (address - RUN_CODE_ADDRESS), size);
	return (int)size;
}

static struct executed decode_with_libipt(struct random_run *run)
{
	struct executed executed = {0};
	struct pt_config config;
	pt_config_init(&config);
	config.begin = (uint8_t *)run->trace.at;
	config.end = config.begin + run->trace.count;
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, &run->code);
	for (int status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_event event;
		struct pt_insn instruction = {0};
		status = status & pts_event_pending ? pt_insn_event(decoder, &event, sizeof event)
						    : pt_insn_next(decoder, &instruction, sizeof instruction);
		if (instruction.iclass != ptic_error)
			vector_push(&executed, instruction.ip);
	}
	pt_insn_free_decoder(decoder);
	return executed;
}

struct result {
	const struct buffer *code;
	struct instruction_decoder decoder;
	struct executed executed;
	uint64_t instructions, branch_digest;
};

static bool collect(void *context, const struct thread *thread UNUSED, const struct transfer *transfers,
		    size_t count)
{
	struct result *result = context;
	for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++) {
		result->instructions += transfer->instructions;
		if (transfer->kind <= TRANSFER_RETURN || transfer->kind == TRANSFER_GAP)
			result->branch_digest = hash_pair(result->branch_digest + transfer->kind,
							  transfer->address + result->instructions);
		struct cursor code = cursor_over(result->code->at, result->code->count, false);
		struct instruction instruction;
		if (transfer->kind == TRANSFER_CODE)
			cursor_bytes(&code, transfer->code->virtual_address - RUN_CODE_ADDRESS);
		for (uint32_t i = 0; transfer->kind == TRANSFER_CODE && i < transfer->code->instructions;
		     i++) {
			vector_push(&result->executed,
				    RUN_CODE_ADDRESS + result->code->count - cursor_left(&code));
			arch_decode(ARCH_X86_64, &result->decoder, &code, &instruction);
		}
	}
	return true;
}

static void add_recording(struct recording_set *set, const struct random_run *run, struct file *file)
{
	*file = (struct file){
		.descriptor = open_unnamed(NULL), .size = run->trace.count, .name = copy_text("random")};
	assert_true(write_fully(file->descriptor, run->trace.at, run->trace.count));
	struct builder builder;
	builder_init(&builder, set, file->name);
	struct recording *recording = builder.recording;
	builder_map(
		&builder, (struct origin){0, 1, 1, NO_CPU},
		&(struct mapped_file){.start = RUN_CODE_ADDRESS, .size = run->code.count, .path = "/random"});
	builder_finish(&builder);
	recording->trace = (struct trace_settings){.has_branches = true, .has_conditionals = true};
	vector_push(&recording->streams, (struct trace_stream){.cpu = NO_CPU, .tid = 1});
	trace_stream_append(recording->streams.at, file, 0, file->size);

	struct program *program = set->programs->all.at[0];
	vector_push(&program->segments, (struct load_segment){.size = run->code.count,
							      .bytes = (const uint8_t *)run->code.at,
							      .is_code = true});
	program->is_loaded = true;
}

static void decode(const struct random_run *run, struct thread_pool *pool, uint64_t chunk_size,
		   bool lists_code, struct result *result)
{
	struct search_paths search = {0};
	struct warnings warnings = {0};
	struct error error = {0};
	struct programs programs;
	struct recording_set set;
	struct decoder decoder;
	*result = (struct result){.code = &run->code};
	programs_init(&programs, &search, false);
	recording_set_init(&set, &programs, &warnings);
	struct file file;
	add_recording(&set, run, &file);
	decoder_init(&decoder, &set, pool,
		     (struct decode_options){.reports_code = lists_code, .lists_code = lists_code});
	decoder.chunk_size = chunk_size;
	assert_true(decoder_run(&decoder, (struct transfer_sink){collect, result}, (struct decode_request){0},
				&(struct progress){0}, &error));
	decoder_deinit(&decoder);
	recording_set_deinit(&set);
	file_close(&file);
	programs_deinit(&programs);
	warnings_free(&warnings);
	instruction_decoder_free(&result->decoder);
}

static void check_and_free(struct executed *found, const struct random_run *run, const char *cache,
			   uint64_t seed)
{
	bool is_right = found->at && found->count == run->executed.count &&
			memcmp(found->at, run->executed.at, found->count * sizeof *found->at) == 0;
	if (!is_right)
		print_error("%s goes astray with seed %lu\n", cache, (unsigned long)seed);
	assert_true(is_right);
	vector_free(found);
}

static void random_runs_decode_to_what_ran(void **state UNUSED)
{
	const char *wanted = getenv("SEEDS");
	struct thread_pool pool;
	thread_pool_init(&pool, 3);
	for (uint64_t seed = 0; seed < (wanted ? strtoull(wanted, NULL, 10) : 150); seed++) {
		struct random_run run = random_run_make(seed);
		struct executed theirs = decode_with_libipt(&run);
		check_and_free(&theirs, &run, "libipt", seed);

		struct result whole, cut, unlisted;
		decode(&run, &pool, UINT32_MAX, true, &whole);
		decode(&run, &pool, 1, true, &cut);
		decode(&run, &pool, 1, false, &unlisted);
		check_and_free(&whole.executed, &run, "one chunk", seed);
		check_and_free(&cut.executed, &run, "a chunk for each PSB", seed);
		assert_int_equal(unlisted.instructions, run.executed.count);
		assert_int_equal(unlisted.branch_digest, whole.branch_digest);
		random_run_free(&run);
	}
	thread_pool_deinit(&pool);
}

int test_decoder(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(random_runs_decode_to_what_ran)};
	return cmocka_run_group_tests_name("decoder", tests, NULL, NULL);
}
