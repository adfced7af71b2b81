/* Writes Chrome's trace events. Slices are only ever "B" and "E", with the name on both: DevTools and
 * speedscope need it there, and one "X" makes Perfetto reorder events of equal time. DevTools pairs an "E"
 * with the last "B" in the file, whatever its thread, so the threads are written one after another. */
#include "base/text.h"
#include "output/format.h"
#include "timeline/overview.h"

#include <inttypes.h>
#include <stdio.h>

/* Text is copied WORD bytes at a time, which may overshoot its end, so buffers keep that much to spare. */
enum { WORD = 32, LONGEST_TIME = 64 };
enum { MICROSECOND = 1000, FRACTION_SIZE = 12 };

struct snippet {
	const char *text;
	size_t size;
};

struct chrome_worker {
	VECTOR(struct snippet) labels;	     /* by function: its name and program as members of an event */
	VECTOR(const struct thread *) shown; /* by index, or NULL */
	struct arena texts;
	struct buffer scratch;
};

struct chrome {
	const struct results *results;
	struct chrome_worker *workers;
	size_t worker_count;
	char fractions[MICROSECOND][16]; /* by nanoseconds: the point and the decimals */
};

/* Times are in microseconds. DevTools ends a slice at start + (end - start), in floating point, and if that
 * is off by one bit it drops the slices that share the end. The sum is exact for multiples of 1/2048, so a
 * time is raised to the next of those. That adds less than half a nanosecond, and other readers get the same
 * one back whether they round or truncate. */
static void spell_fractions(struct chrome *writer)
{
	enum { STEPS = 2048, DECIMALS_OF_STEP = 48828125 }; /* 1/2048 is 0.00048828125 */
	for (uint64_t nanoseconds = 0; nanoseconds < MICROSECOND; nanoseconds++) {
		uint64_t steps = (nanoseconds * STEPS + MICROSECOND - 1) / MICROSECOND;
		snprintf(writer->fractions[nanoseconds], sizeof *writer->fractions, ".%011" PRIu64,
			 steps * DECIMALS_OF_STEP);
	}
}

static void *open_writer(const struct results *results, size_t worker_count, struct buffer *out)
{
	struct chrome *writer = NEW(struct chrome);
	writer->results = results;
	writer->workers = allocate_zeroed(worker_count, sizeof *writer->workers);
	writer->worker_count = worker_count;
	spell_fractions(writer);
	buffer_add_text(out, "{\"traceEvents\":[\n");
	return writer;
}

static void add_name(struct buffer *out, const char *kind, const struct thread *thread, const char *name)
{
	buffer_printf(
		out,
		"{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"ts\":0,\"cat\":\"__metadata\",\"name\":\"%s\",\"args\":{\"name\":",
		thread->process->shown_pid, thread->shown_tid, kind);
	add_json_string(out, name);
	buffer_add_text(out, "}}");
}

/* Gathers them in the first worker. */
static void merge_shown_threads(const struct chrome *writer)
{
	struct chrome_worker *first = writer->workers;
	for (const struct chrome_worker *worker = first + 1; worker < first + writer->worker_count;
	     worker++) {
		vector_extend_to(&first->shown, worker->shown.count);
		vector_each (thread, &worker->shown)
			if (*thread)
				first->shown.at[(*thread)->index] = *thread;
	}
}

static void add_names(const struct chrome *writer, struct buffer *out)
{
	const struct recording_set *set = writer->results->set;
	const struct selection *selection = writer->results->settings->selection;
	AUTO_FREE bool *is_process_named = allocate_zeroed(set->processes.count, sizeof(bool));
	const char *separator = "";
	merge_shown_threads(writer);
	for (size_t i = 0; i < writer->workers->shown.count; i++) {
		const struct thread *thread = writer->workers->shown.at[i];
		if (!thread)
			continue;
		buffer_add_text(out, separator);
		separator = ",\n";
		if (!is_process_named[thread->process->index]) {
			add_name(out, "process_name", thread,
				 selection_thread_name(selection, thread->process->first_thread));
			buffer_add_text(out, separator);
		}
		is_process_named[thread->process->index] = true;
		add_name(out, "thread_name", thread, selection_thread_name(selection, thread));
	}
}

static void close_writer(void *context, struct buffer *out)
{
	struct chrome *writer = context;
	add_names(writer, out);
	buffer_printf(out,
		      "\n],\"displayTimeUnit\":\"ns\",\"metadata\":{\"time_offset_ns\":\"%" PRIu64 "\"}}\n",
		      writer->results->settings->start_time);
	for (struct chrome_worker *worker = writer->workers; worker < writer->workers + writer->worker_count;
	     worker++) {
		vector_free(&worker->labels);
		vector_free(&worker->shown);
		arena_free(&worker->texts);
		buffer_free(&worker->scratch);
	}
	free(writer->workers);
	free(writer);
}

static COLD struct snippet make_label(struct chrome_worker *worker, struct functions *functions,
				      function_id function)
{
	struct buffer *text = &worker->scratch;
	text->count = 0;
	buffer_add_text(text, ",\"name\":");
	add_json_string(text, function_name(functions, function));
	buffer_add_text(text, ",\"cat\":");
	add_json_string(text, *function_program_name(functions, function)
				      ? function_program_name(functions, function)
				      : "perfreel");
	return (struct snippet){
		memcpy(arena_allocate(&worker->texts, text->count + WORD), text->at, text->count),
		text->count};
}

static char *put_snippet(char *out, struct snippet snippet)
{
	for (size_t done = 0; done < snippet.size; done += WORD)
		memcpy(out + done, snippet.text + done, WORD);
	return out + snippet.size;
}

/* The digits of the whole microseconds, which most events share with the one before. */
struct time_digits {
	uint64_t microseconds;
	char digits[WORD];
	size_t size;
};

static char *put_time(char *out, const struct chrome *writer, struct time_digits *last, uint64_t nanoseconds)
{
	if (nanoseconds / MICROSECOND != last->microseconds) {
		last->microseconds = nanoseconds / MICROSECOND;
		last->size = (size_t)(put_decimal(last->digits, last->microseconds) - last->digits);
	}
	out = put_snippet(out, (struct snippet){last->digits, last->size});
	memcpy(out, writer->fractions[nanoseconds % MICROSECOND], sizeof *writer->fractions);
	return out + FRACTION_SIZE;
}

static void add_argument(struct buffer *out, const struct argument *argument)
{
	add_json_string(out, argument->key);
	buffer_add_byte(out, ':');
	switch (argument->type) {
	case ARGUMENT_COUNT: buffer_printf(out, "%" PRIu64, argument->number); break;
	case ARGUMENT_ADDRESS: buffer_printf(out, "\"0x%" PRIx64 "\"", argument->number); break;
	case ARGUMENT_RATIO: buffer_printf(out, "%.3f", argument->ratio); break;
	case ARGUMENT_TEXT: add_json_string(out, argument->text); break;
	}
	buffer_add_byte(out, ',');
}

static void add_arguments(struct buffer *out, const struct batch *batch, const struct event *event,
			  const struct function *function, const struct thread *thread)
{
	if (event->kind == EVENT_MARK)
		buffer_add_text(out, ",\"s\":\"t\"");
	if (event->kind == EVENT_COUNTER) /* counters belong to processes here */
		buffer_printf(out, ",\"id\":\"%d\"", thread->tid);
	buffer_add_text(out, ",\"args\":{");
	if (event->kind == EVENT_COUNTER)
		buffer_printf(out, "\"value\":%" PRIu64 ",", event->value);
	if (event->flags & EVENT_IS_TAIL_CALL)
		buffer_add_text(out, "\"tail_call\":true,");
	if (event->flags & EVENT_IS_INFERRED)
		buffer_add_text(out, "\"inferred\":true,");
	if (event->kind == EVENT_ENTER && event->function == FUNCTION_GAP)
		add_argument(out, &(struct argument){"cause", ARGUMENT_TEXT,
						     .text = gap_cause_name(event_cause(event))});
	if (event->kind == EVENT_ENTER && event->function == FUNCTION_OFF_CPU)
		add_argument(out, &(struct argument){"state", ARGUMENT_TEXT,
						     .text = wait_state_name(event_cause(event))});
	if (event->kind == EVENT_ENTER && function->file) {
		add_argument(out, &(struct argument){"file", ARGUMENT_TEXT, .text = function->file});
		add_argument(out, &(struct argument){"line", ARGUMENT_COUNT, .number = function->line});
	}
	if (event->flags & EVENT_HAS_ARGUMENTS)
		for (const struct argument *argument = &batch->arguments.at[event->value]; argument->key;
		     argument++)
			add_argument(out, argument);
	out->count -= vector_last(out) == ',';
	buffer_add_byte(out, '}');
}

static void encode_span(const struct chrome *writer, struct chrome_worker *worker, struct encoding job,
			const struct span *span)
{
	static const char phases[] = {
		[EVENT_ENTER] = 'B', [EVENT_LEAVE] = 'E', [EVENT_MARK] = 'i', [EVENT_COUNTER] = 'C'};
	enum { PHASE_AT = sizeof "{\"ph\":\"" - 1 };
	char head[2 * WORD] = {0};
	size_t head_size = (size_t)snprintf(head, sizeof head, "{\"ph\":\"?\",\"pid\":%d,\"tid\":%d,\"ts\":",
					    span->thread->process->shown_pid, span->thread->shown_tid);
	struct time_digits last_time = {.microseconds = UINT64_MAX};
	const struct results *results = writer->results;
	const uint64_t start_time = results->settings->start_time;

	const struct event *event = job.batch->events.at + span->first;
	for (const struct event *end = event + span->count; event < end; event++) {
		if (!event_is_shown(event, results->settings->max_depth))
			continue;
		struct snippet *label = &worker->labels.at[event->function];
		if (unlikely(!label->text))
			*label = make_label(worker, results->functions, event->function);
		char *out = memcpy(buffer_room(job.out, sizeof head + LONGEST_TIME + label->size + WORD),
				   head, sizeof head);
		out[PHASE_AT] = phases[event->kind];
		out = put_time(out + head_size, writer, &last_time,
			       event->time - MIN(event->time, start_time));
		buffer_commit(job.out, put_snippet(out, *label));

		const struct function *function = function_get(results->functions, event->function);
		if (event->flags & ~(EVENT_IS_NO_CALL | EVENT_FOLLOWS_CUT) || event->kind > EVENT_LEAVE ||
		    ((event->function == FUNCTION_GAP || event->function == FUNCTION_OFF_CPU ||
		      function->file) &&
		     event->kind == EVENT_ENTER))
			add_arguments(job.out, job.batch, event, function, span->thread);
		buffer_add(job.out, "},\n", 3);
	}
}

static void encode(void *context, struct encoding job)
{
	struct chrome *writer = context;
	struct chrome_worker *worker = &writer->workers[job.worker];
	vector_extend_to(&worker->labels, writer->results->functions->count);
	vector_each (span, &job.batch->spans) {
		size_t before = job.out->count;
		encode_span(writer, worker, job, span);
		vector_extend_to(&worker->shown, span->thread->index + 1);
		if (job.out->count > before)
			worker->shown.at[span->thread->index] = span->thread;
	}
}

/* Up to where the caller adds further members, and ends the event. */
static void begin_event(const struct chrome *writer, struct buffer *out, char phase,
			const struct thread *thread, uint64_t time, const char *name)
{
	uint64_t elapsed = time - MIN(time, writer->results->settings->start_time);
	buffer_printf(out,
		      "{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64
		      "%s,\"cat\":\"perfreel\",\"name\":",
		      phase, thread->process->shown_pid, thread->shown_tid, elapsed / MICROSECOND,
		      writer->fractions[elapsed % MICROSECOND]);
	add_json_string(out, name);
}

/* An arrow is tied to the slices at its ends, so each end gets an instant. */
static void add_arrow_end(const struct chrome *writer, struct buffer *out, const struct thread *thread,
			  uint64_t time, bool is_head, const struct thread *other, uint64_t flow)
{
	AUTO_FREE char *name = overview_arrow_label(other, time, is_head);
	begin_event(writer, out, 'i', thread, time, name);
	buffer_add_text(out, ",\"s\":\"t\"},\n");
	begin_event(writer, out, is_head ? 'f' : 's', thread, time, "wake-up");
	buffer_printf(out, ",\"id\":%" PRIu64 "%s},\n", flow, is_head ? ",\"bp\":\"e\"" : "");
}

/* Once the workers' lists are merged. */
static const struct thread **shown_entry(const struct chrome *writer, const struct thread *thread)
{
	vector_extend_to(&writer->workers->shown, thread->index + 1);
	return &writer->workers->shown.at[thread->index];
}

static void add_arrows(const struct chrome *writer, const struct overview *overview,
		       struct destination *destination)
{
	uint64_t flow = 0;
	vector_each (thread, &overview->set->threads) {
		vector_each (wait, &(*thread)->off_cpu) {
			const struct thread *waker = overview_waker(overview, *thread, wait);
			if (!waker || !*shown_entry(writer, waker) || !*shown_entry(writer, *thread))
				continue;
			add_arrow_end(writer, &destination->own.bytes, waker, wait->woken, false, *thread,
				      ++flow);
			add_arrow_end(writer, &destination->own.bytes, *thread,
				      MAX(wait->end, wait->woken + 1), true, waker, flow);
			destination_spill(destination);
		}
	}
}

/* As asynchronous slices of the first process, which viewers lay out in rows. */
static void add_processes(const struct chrome *writer, const struct overview *overview,
			  struct destination *destination)
{
	struct buffer *out = &destination->own.bytes;
	struct process_bars bars = overview_processes(overview);
	vector_each (bar, &bars) {
		const struct thread *owner = bars.at[0].process->first_thread;
		const char *name = selection_thread_name(overview->selection, bar->process->first_thread);
		*shown_entry(writer, owner) = owner;
		begin_event(writer, out, 'b', owner, bar->shown.start, name);
		buffer_printf(out, ",\"id\":%d,\"args\":{\"pid\":%d", bar->process->shown_pid,
			      bar->process->pid);
		if (bar->parent)
			buffer_printf(out, ",\"parent\":%d", bar->parent->pid);
		buffer_add_text(out, "}},\n");
		begin_event(writer, out, 'e', owner, bar->shown.end, name);
		buffer_printf(out, ",\"id\":%d},\n", bar->process->shown_pid);
		destination_spill(destination);
	}
	vector_free(&bars);
}

static void finish(void *context, struct destination *destination)
{
	const struct chrome *writer = context;
	const struct results *results = writer->results;
	struct overview overview = {results->set, results->settings->selection, results->threshold.duration};
	if (results->shifts_times)
		return;
	merge_shown_threads(writer);
	add_arrows(writer, &overview, destination);
	add_processes(writer, &overview, destination);
}

static const struct timeline_writer writer = {open_writer, encode, close_writer, finish};

const struct format chrome_format = {
	.name = "chrome",
	.suffixes = {".json"},
	.purpose = "timeline, Chrome trace events",
	.most_slices = 2500000, /* 512 MB, the longest string in a browser */
	.how_to_open = "open it at https://ui.perfetto.dev, in speedscope or in Chrome's DevTools",
	.is_by_thread = true,
	.timeline = &writer,
};
