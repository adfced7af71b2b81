/* Writes each executed instruction on a line: thread, time, address, function and disassembly. */
#include "arch/disassembler.h"
#include "base/text.h"
#include "output/format.h"

#include <inttypes.h>

struct listing {
	const struct results *results;
	struct disassembler *workers;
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
	for (size_t i = 0; i < writer->worker_count; i++)
		disassembler_free(&writer->workers[i]);
	free(writer->workers);
	free(writer);
}

static void begin_line(struct buffer *out, const struct thread *thread, uint64_t time)
{
	buffer_printf(out, "%d/%d %s ", thread->process->pid, thread->tid, show_time(time).text);
}

static void list_code(const struct listing *writer, struct encoding job, const struct thread *thread,
		      const struct event *event)
{
	const struct argument *arguments = &job.batch->arguments.at[event->value];
	const struct listed_code *code = arguments[CODE_LISTED].code;
	uint64_t address = code->address, linked = code->linked_address,
		 count = arguments[CODE_INSTRUCTIONS].number;
	uint64_t duration =
		arguments[CODE_END_TIME].number - MIN(event->time, arguments[CODE_END_TIME].number);
	const struct function *function = function_get(writer->results->functions, event->function);
	struct cursor bytes = code->bytes;
	for (uint64_t i = 1; i <= count; i++) {
		begin_line(job.out, thread, event->time + duration * i / count);
		buffer_printf(job.out, "%" PRIx64 " ", address);
		add_printable(job.out, function_name(writer->results->functions, event->function));
		if (function->symbol && function->start && linked >= function->start)
			buffer_printf(job.out, "+0x%" PRIx64, linked - function->start);
		buffer_add_byte(job.out, '\t');
		size_t size = disassemble(&writer->workers[job.worker], bytes, address, code->architecture,
					  job.out);
		cursor_bytes(&bytes, size);
		buffer_add_byte(job.out, '\n');
		address += size;
		linked += size;
	}
}

static void encode(void *context, struct encoding job)
{
	const struct listing *writer = context;
	vector_each (span, &job.batch->spans) {
		const struct event *event = job.batch->events.at + span->first;
		for (const struct event *end = event + span->count; event < end; event++) {
			if (event->kind == EVENT_CODE) {
				list_code(writer, job, span->thread, event);
			} else if (event->kind == EVENT_ENTER && event->function < FIRST_REAL_FUNCTION) {
				begin_line(job.out, span->thread, event->time);
				buffer_printf(job.out, "- %s\n",
					      function_name(writer->results->functions, event->function));
			}
		}
	}
}

static const struct timeline_writer writer = {open_writer, encode, close_writer};

const struct format listing_format = {
	.name = "listing",
	.purpose = "each executed instruction, disassembled",
	.needs = NEEDS_CODE,
	.timeline = &writer,
};
