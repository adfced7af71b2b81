/* Writes each executed instruction on a line: thread, time, address, function, disassembly and source line.
 * All that follows the time is the same whenever the instruction runs, so it is made once. */
#include "arch/disassembler.h"
#include "base/text.h"
#include "output/format.h"
#include "recording/code.h"
#include "symbols/dwarf/lines.h"

#include <inttypes.h>

enum { MOST_BYTES_KEPT = 32 << 20, NANOSECOND_DIGITS = 9 };

/* The text of a range's instructions. */
struct listed_range {
	const char *text;
	size_t size;
	uint32_t line_sizes[];
};

struct listing_worker {
	struct disassembler disassembler;
	struct map ranges; /* by code_range */
	struct arena arena;
	size_t bytes_kept;
	struct buffer scratch;

	/* How lines begin, up to the point in the time. */
	struct buffer prefix;
	const struct thread *thread;
	uint64_t seconds;
};

struct listing {
	const struct results *results;
	struct listing_worker *workers;
	size_t worker_count;
};

static void *open_writer(const struct results *results, size_t worker_count, struct buffer *out UNUSED)
{
	struct listing *writer = NEW(struct listing);
	*writer = (struct listing){results, allocate_zeroed(worker_count, sizeof *writer->workers),
				   worker_count};
	return writer;
}

static void close_writer(void *context, struct buffer *out UNUSED)
{
	struct listing *writer = context;
	for (struct listing_worker *worker = writer->workers; worker < writer->workers + writer->worker_count;
	     worker++) {
		disassembler_free(&worker->disassembler);
		map_free(&worker->ranges);
		arena_free(&worker->arena);
		buffer_free(&worker->scratch);
		buffer_free(&worker->prefix);
	}
	free(writer->workers);
	free(writer);
}

/* Returns the instruction's size. */
static size_t describe_instruction(struct listing_worker *worker, struct functions *functions,
				   const struct code_range *code, size_t offset)
{
	const struct function *function = function_get(functions, code->function);
	struct buffer *out = &worker->scratch;
	struct cursor bytes = code->bytes;
	uint64_t address = code->address + offset;
	cursor_bytes(&bytes, offset);
	buffer_printf(out, "%" PRIx64 " ", code->virtual_address + offset);
	add_printable(out, function_name(functions, code->function));
	if (function->symbol && function->start && address >= function->start)
		buffer_printf(out, "+0x%" PRIx64, address - function->start);
	buffer_add_byte(out, '\t');
	size_t size = disassemble(&worker->disassembler, bytes, code->virtual_address + offset,
				  code->architecture, out);
	struct source_position position = program_line(function->program, address);
	if (position.file) {
		buffer_add_byte(out, '\t');
		add_printable(out, base_name(position.file));
		buffer_printf(out, ":%u", position.line);
	}
	buffer_add_byte(out, '\n');
	return size;
}

static COLD const struct listed_range *
describe_range(struct listing_worker *worker, struct functions *functions, const struct code_range *code)
{
	if (worker->bytes_kept > MOST_BYTES_KEPT) {
		map_clear(&worker->ranges);
		arena_free(&worker->arena);
		worker->bytes_kept = 0;
	}
	struct listed_range *range = arena_allocate(
		&worker->arena, sizeof *range + code->instructions * sizeof *range->line_sizes);
	worker->scratch.count = 0;
	for (size_t i = 0, offset = 0; i < code->instructions; i++) {
		size_t before = worker->scratch.count;
		offset += describe_instruction(worker, functions, code, offset);
		range->line_sizes[i] = (uint32_t)(worker->scratch.count - before);
	}
	range->size = worker->scratch.count;
	range->text = arena_copy_text(&worker->arena, worker->scratch.at, range->size);
	worker->bytes_kept += range->size;
	return map_put(&worker->ranges, (uintptr_t)code, 0)->pointer = range;
}

/* Appends the thread and the time, and returns where up to `size` more bytes go. */
static ALWAYS_INLINE char *begin_line(struct listing_worker *worker, struct buffer *out,
				      const struct thread *thread, uint64_t time, size_t size)
{
	if (unlikely(thread != worker->thread || time / SECOND != worker->seconds)) {
		worker->thread = thread;
		worker->seconds = time / SECOND;
		worker->prefix.count = 0;
		buffer_printf(&worker->prefix, "%d/%d %" PRIu64 ".", thread->process->pid, thread->tid,
			      worker->seconds);
	}
	char *at = mempcpy(buffer_room(out, worker->prefix.count + NANOSECOND_DIGITS + 1 + size),
			   worker->prefix.at, worker->prefix.count);
	uint32_t nanoseconds = (uint32_t)(time % SECOND);
	for (size_t i = NANOSECOND_DIGITS; i--; nanoseconds /= 10)
		at[i] = (char)('0' + nanoseconds % 10);
	at[NANOSECOND_DIGITS] = ' ';
	return at + NANOSECOND_DIGITS + 1;
}

/* The range ran from `start` until its event, and each instruction has the time at which it ended. */
static void list_range(const struct listing *writer, struct encoding job, const struct thread *thread,
		       const struct event *event, uint64_t start)
{
	struct listing_worker *worker = &writer->workers[job.worker];
	const struct listed_range *range = map_get_pointer(&worker->ranges, (uintptr_t)event->code, 0);
	if (unlikely(!range))
		range = describe_range(worker, writer->results->functions, event->code);
	const char *text = range->text;
	uint64_t count = event->code->instructions, duration = event->time - start;
	for (uint64_t i = 0; i < count; text += range->line_sizes[i++]) {
		char *at = begin_line(worker, job.out, thread, start + duration * (i + 1) / count,
				      range->line_sizes[i]);
		buffer_commit(job.out, mempcpy(at, text, range->line_sizes[i]));
	}
}

static void encode(void *context, struct encoding job)
{
	const struct listing *writer = context;
	vector_each (span, &job.batch->spans) {
		const struct event *event = job.batch->events.at + span->first;
		uint64_t time = span->time_before;
		for (const struct event *end = event + span->count; event < end; time = event++->time) {
			if (event->kind == EVENT_CODE) {
				list_range(writer, job, span->thread, event,
					   time && time <= event->time ? time : event->time);
			} else if (event->kind == EVENT_ENTER && event->function < FIRST_REAL_FUNCTION) {
				buffer_commit(job.out, begin_line(&writer->workers[job.worker], job.out,
								  span->thread, event->time, 0));
				buffer_printf(job.out, "- %s\n",
					      function_name(writer->results->functions, event->function));
			}
		}
	}
}

static bool check_listing(const struct recording_set *set UNUSED, struct error *error)
{
	return disassembler_require("a listing", error);
}

static const struct timeline_writer writer = {open_writer, encode, close_writer};

const struct format listing_format = {
	.name = "listing",
	.purpose = "each executed instruction, disassembled",
	.needs = NEEDS_CODE,
	.check = check_listing,
	.timeline = &writer,
};
