/* Writes slices as indented text, in the manner of uftrace replay. A duration needs the entry, which may lie
 * in an earlier batch, so the lines are worked out one batch at a time; they are then spelled in parallel. */
#include "base/ordered_queue.h"
#include "output/format.h"
#include "symbols/program.h"
#include "timeline/track.h"

#include <inttypes.h>
#include <stdio.h>

enum { DURATION_WIDTH = 9, THREAD_WIDTH = 9, INDENT = 2 };

enum line_kind { LINE_OPENS, LINE_CLOSES, LINE_IS_WHOLE, LINE_IS_MARK };

struct line {
	const struct thread *thread;
	struct event event; /* of a whole slice: its entry, with the arguments of its exit */
	uint64_t duration;
	enum line_kind kind;
};

struct calls_thread {
	VECTOR(uint64_t) starts; /* of the open slices */
	struct line held;	 /* an entry, until the next event tells whether the slice is empty */
};

struct calls_worker {
	VECTOR(struct line) lines;
	VECTOR(const char *) names; /* by function, made printable */
	struct arena texts;
};

struct calls {
	const struct results *results;
	struct calls_worker *workers;
	size_t worker_count;
	struct ticket_lock ticket_lock;
	VECTOR(struct calls_thread) threads; /* under that lock */
};

static void *open_writer(const struct results *results, size_t worker_count, struct buffer *out)
{
	struct calls *writer = NEW(struct calls);
	*writer =
		(struct calls){results, allocate_zeroed(worker_count, sizeof *writer->workers), worker_count};
	ticket_lock_init(&writer->ticket_lock);
	if (!results->settings->has_calls)
		buffer_add_text(out,
				"# Samples show no calls: each of these is an unbroken run of samples.\n");
	buffer_printf(out, "# %-*s %*s %*s | function\n",
		      (int)strlen(show_time(results->settings->start_time).text) - 2, "time", DURATION_WIDTH,
		      "duration", THREAD_WIDTH, "thread");
	return writer;
}

static void close_writer(void *context, struct buffer *out UNUSED)
{
	struct calls *writer = context;
	for (struct calls_worker *worker = writer->workers; worker < writer->workers + writer->worker_count;
	     worker++) {
		vector_free(&worker->lines);
		vector_free(&worker->names);
		arena_free(&worker->texts);
	}
	vector_each (thread, &writer->threads)
		vector_free(&thread->starts);
	vector_free(&writer->threads);
	ticket_lock_deinit(&writer->ticket_lock);
	free(writer->workers);
	free(writer);
}

static void plan_line(struct calls_worker *worker, struct calls_thread *state, const struct thread *thread,
		      const struct event *event)
{
	struct line line = {thread, *event, 0, event->kind == EVENT_ENTER ? LINE_OPENS : LINE_IS_MARK};
	if (event->kind == EVENT_LEAVE) {
		line.duration = event->time - state->starts.at[--state->starts.count];
		line.kind = state->held.thread ? LINE_IS_WHOLE : LINE_CLOSES;
		line.event.flags &= EVENT_HAS_ARGUMENTS | EVENT_IS_INFERRED;
		if (state->held.thread) {
			line.event.time = state->held.event.time;
			line.event.flags |= state->held.event.flags;
		}
	} else if (state->held.thread) {
		vector_push(&worker->lines, state->held);
	}
	state->held.thread = NULL;
	line.event.depth = event_depth(state->starts.count);
	if (event->kind == EVENT_ENTER)
		vector_push(&state->starts, event->time);
	if (event->kind == EVENT_ENTER &&
	    !(event->flags & EVENT_HAS_ARGUMENTS)) /* those go with their batch */
		state->held = line;
	else
		vector_push(&worker->lines, line);
}

static void plan_lines(struct calls *writer, struct calls_worker *worker, const struct batch *batch)
{
	worker->lines.count = 0;
	vector_each (span, &batch->spans) {
		vector_extend_to(&writer->threads, span->thread->index + 1);
		for (size_t i = span->first; i < span->first + span->count; i++)
			if (event_is_shown(&batch->events.at[i], writer->results->settings->max_depth))
				plan_line(worker, &writer->threads.at[span->thread->index], span->thread,
					  &batch->events.at[i]);
	}
}

static const char *name_of(struct calls_worker *worker, struct functions *functions, function_id function)
{
	if (unlikely(!worker->names.at[function])) {
		AUTO_BUFFER struct buffer name = {0};
		add_printable(&name, function_name(functions, function));
		worker->names.at[function] = arena_copy_text(&worker->texts, buffer_text(&name), name.count);
	}
	return worker->names.at[function];
}

static void add_spaces(struct buffer *out, size_t count)
{
	buffer_commit(out, (char *)memset(buffer_room(out, count), ' ', count) + count);
}

static void add_right_aligned(struct buffer *out, const char *text, size_t width)
{
	add_spaces(out, 1 + width - MIN(strlen(text), width));
	buffer_add_text(out, text);
}

/* As show_time() does, without the cost of printf(). */
static void add_time(struct buffer *out, uint64_t time)
{
	char *point = put_decimal(buffer_room(out, sizeof(struct short_text)), time / SECOND);
	buffer_commit(out, put_decimal(point, SECOND + time % SECOND));
	*point = '.';
}

static struct short_text show_thread(const struct thread *thread, const struct track *track)
{
	struct short_text shown = {"fiber "};
	bool is_fiber = track && track->fiber;
	*put_decimal(shown.text + (is_fiber ? strlen(shown.text) : 0),
		     is_fiber ? track->fiber : (uint32_t)thread->tid) = '\0';
	return shown;
}

static void add_argument(struct buffer *out, const struct argument *argument)
{
	buffer_add_byte(out, ' ');
	add_printable(out, argument->key);
	buffer_add_byte(out, '=');
	switch (argument->type) {
	case ARGUMENT_COUNT: buffer_printf(out, "%" PRIu64, argument->number); break;
	case ARGUMENT_ADDRESS: buffer_printf(out, "0x%" PRIx64, argument->number); break;
	case ARGUMENT_RATIO: buffer_printf(out, "%.3f", argument->ratio); break;
	case ARGUMENT_TEXT: add_printable(out, argument->text); break;
	}
}

static void add_remarks(struct buffer *out, const struct results *results, const struct batch *batch,
			const struct line *line)
{
	const struct event *event = &line->event;
	const struct function *function = function_get(results->functions, event->function);
	bool begins = line->kind == LINE_OPENS || line->kind == LINE_IS_WHOLE;
	if (begins && function->traits & FUNCTION_IS_INLINED)
		buffer_add_text(out, " inlined");
	else if (begins && event->flags & EVENT_IS_NO_CALL && function->program &&
		 results->settings->has_calls)
		buffer_add_text(out, " continued");
	else if (event->flags & EVENT_IS_TAIL_CALL)
		buffer_add_text(out, " tail-called");
	if (event->flags & EVENT_IS_INFERRED)
		buffer_add_text(out, " inferred");
	if (begins && event->function == FUNCTION_GAP)
		buffer_printf(out, " cause=%s", gap_cause_name(event_cause(event)));
	if (event->kind == EVENT_COUNTER)
		buffer_printf(out, " = %" PRIu64, event->value);
	if (event->flags & EVENT_HAS_ARGUMENTS)
		for (const struct argument *argument = &batch->arguments.at[event->value]; argument->key;
		     argument++)
			add_argument(out, argument);
}

static void add_line(const struct results *results, struct calls_worker *worker, struct encoding job,
		     const struct line *line)
{
	struct buffer *out = job.out;
	const struct track *track = track_of(results->set, line->thread);
	const char *name = name_of(worker, results->functions, line->event.function);
	bool has_duration = line->kind == LINE_CLOSES || line->kind == LINE_IS_WHOLE;
	add_time(out, line->event.time + (track ? track->shift : 0));
	add_right_aligned(out, has_duration ? show_duration(line->duration).text : "", DURATION_WIDTH);
	add_right_aligned(out, show_thread(line->thread, track).text, THREAD_WIDTH);
	buffer_add_text(out, " | ");
	add_spaces(out, (size_t)INDENT * line->event.depth);

	bool is_comment = line->kind == LINE_CLOSES || line->kind == LINE_IS_MARK;
	if (is_comment)
		buffer_add_text(out, line->kind == LINE_CLOSES ? "} /* " : "/* ");
	buffer_add_text(out, name);
	if (!is_comment) {
		const struct program *program =
			function_get(results->functions, line->event.function)->program;
		if (program && !program_is_generated(program) && !strchr(name, '('))
			buffer_add_text(out, "()");
		buffer_add_text(out, line->kind == LINE_OPENS ? " { /*" : "; /*");
	}
	size_t before = out->count;
	add_remarks(out, results, job.batch, line);
	if (is_comment || out->count > before)
		buffer_add_text(out, " */");
	else
		out->count -= strlen(" /*");
	buffer_add_byte(out, '\n');
}

static void encode(void *context, struct encoding job)
{
	struct calls *writer = context;
	struct calls_worker *worker = &writer->workers[job.worker];
	ticket_lock_enter(&writer->ticket_lock, job.number);
	plan_lines(writer, worker, job.batch);
	ticket_lock_leave(&writer->ticket_lock);
	vector_extend_to(&worker->names, writer->results->functions->count);
	vector_each (line, &worker->lines)
		add_line(writer->results, worker, job, line);
}

static const struct timeline_writer writer = {open_writer, encode, close_writer};

const struct format calls_format = {
	.name = "calls",
	.purpose = "the calls as indented text, with durations",
	.timeline = &writer,
};
