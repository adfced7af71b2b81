#include "output/perfetto_packets.h"

#include "output/perfetto_fields.h"
#include "recording/recording.h"

enum { TAIL_CALL_ARGUMENT = 1, INFERRED_ARGUMENT };

static uint64_t process_track(const struct process *process)
{
	return (uint64_t)1 << 62 | process->index;
}

uint64_t perfetto_thread_track(const struct thread *thread, uint32_t counter)
{
	return (uint64_t)counter << 32 | (thread->index + 1);
}

/* Without a time, Perfetto would take the descriptor to come last, maybe after its thread has ended. */
static size_t begin_descriptor(struct buffer *out, size_t *packet, uint64_t track, uint64_t time)
{
	*packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_TIMESTAMP, time);
	size_t descriptor = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
	proto_number(out, TRACK_UUID, track);
	return descriptor;
}

void perfetto_describe_process(struct buffer *out, const struct process *process, const char *name,
			       uint64_t time)
{
	size_t packet, track = begin_descriptor(out, &packet, process_track(process), time);
	size_t task = proto_begin(out, TRACK_PROCESS);
	proto_number(out, TASK_PID, (uint64_t)process->shown_pid);
	proto_text(out, TASK_PROCESS_NAME, name);
	if (process->first_thread->born)
		proto_number(out, TASK_START, process->first_thread->born);
	proto_end(out, task);
	proto_end(out, track);
	proto_end(out, packet);
}

void perfetto_describe_thread(struct buffer *out, const struct thread *thread, const char *name,
			      uint64_t time)
{
	size_t packet, track = begin_descriptor(out, &packet, perfetto_thread_track(thread, 0), time);
	proto_number(out, TRACK_PARENT, process_track(thread->process));
	size_t task = proto_begin(out, TRACK_THREAD);
	proto_number(out, TASK_PID, (uint64_t)thread->process->shown_pid);
	proto_number(out, TASK_TID, (uint64_t)thread->shown_tid);
	proto_text(out, TASK_THREAD_NAME, name);
	proto_end(out, task);
	proto_end(out, track);
	proto_end(out, packet);
}

static void describe_counter(struct buffer *out, const struct thread *thread, uint32_t counter,
			     const char *name)
{
	size_t packet, track = begin_descriptor(out, &packet, perfetto_thread_track(thread, counter),
						thread->recording->first_time);
	proto_number(out, TRACK_PARENT, perfetto_thread_track(thread, 0));
	proto_text(out, TRACK_NAME, name);
	proto_end(out, proto_begin(out, TRACK_COUNTER));
	proto_end(out, track);
	proto_end(out, packet);
}

static void add_clock(struct buffer *out, unsigned id, uint64_t time)
{
	size_t clock = proto_begin(out, SNAPSHOT_CLOCK);
	proto_number(out, CLOCK_ID, id);
	proto_number(out, CLOCK_TIMESTAMP, time);
	proto_number(out, CLOCK_IS_INCREMENTAL, id == SEQUENCE_CLOCK);
	proto_end(out, clock);
}

static void add_entry(struct buffer *out, unsigned table, uint32_t id, const char *text, unsigned line)
{
	size_t entry = proto_begin(out, table);
	proto_number(out, ENTRY_ID, id);
	proto_text(out, ENTRY_TEXT, text);
	if (line)
		proto_number(out, SOURCE_LINE, line);
	proto_end(out, entry);
}

void perfetto_list_thread(struct buffer *out, uint64_t time, struct listed_thread thread)
{
	enum { TREE_PROCESS = 1, TREE_THREAD };
	enum { PROCESS_PID = 1, PROCESS_PARENT, PROCESS_COMMAND };
	enum { THREAD_TID = 1, THREAD_NAME, THREAD_PID };
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_TIMESTAMP, time);
	size_t tree = proto_begin(out, PACKET_PROCESS_TREE);
	if (thread.process_name) {
		size_t process = proto_begin(out, TREE_PROCESS);
		proto_number(out, PROCESS_PID, (uint64_t)thread.pid);
		if (thread.parent_pid)
			proto_number(out, PROCESS_PARENT, (uint64_t)thread.parent_pid);
		proto_text(out, PROCESS_COMMAND, thread.process_name);
		if (strchr(thread.process_name, ' ')) /* Perfetto cuts a lone argument at its first space */
			proto_text(out, PROCESS_COMMAND, "");
		proto_end(out, process);
	}
	size_t entry = proto_begin(out, TREE_THREAD);
	proto_number(out, THREAD_TID, (uint64_t)thread.tid);
	proto_text(out, THREAD_NAME, thread.name);
	proto_number(out, THREAD_PID, (uint64_t)thread.pid);
	proto_end(out, entry);
	proto_end(out, tree);
	proto_end(out, packet);
}

void perfetto_begin_sequence(struct buffer *out, uint32_t sequence, const struct thread *thread,
			     uint64_t time)
{
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_SEQUENCE, sequence);
	proto_number(out, PACKET_SEQUENCE_FLAGS, STATE_IS_CLEARED);

	size_t defaults = proto_begin(out, PACKET_DEFAULTS);
	proto_number(out, DEFAULT_CLOCK, SEQUENCE_CLOCK);
	size_t event_defaults = proto_begin(out, DEFAULT_TRACK_EVENT);
	proto_number(out, DEFAULT_TRACK, perfetto_thread_track(thread, 0));
	proto_end(out, event_defaults);
	proto_end(out, defaults);

	size_t snapshot = proto_begin(out, PACKET_CLOCK_SNAPSHOT);
	add_clock(out, BOOT_CLOCK, time);
	add_clock(out, SEQUENCE_CLOCK, time);
	proto_end(out, snapshot);

	size_t data = proto_begin(out, PACKET_INTERNED_DATA);
	add_entry(out, INTERNED_ARGUMENT_NAME, TAIL_CALL_ARGUMENT, "tail_call", 0);
	add_entry(out, INTERNED_ARGUMENT_NAME, INFERRED_ARGUMENT, "inferred", 0);
	proto_end(out, data);
	proto_end(out, packet);
}

static void intern_one(struct buffer *out, uint32_t sequence, struct functions *functions,
		       const struct interned *ids)
{
	const struct function *function = function_get(functions, ids->function);
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_SEQUENCE, sequence);
	size_t data = proto_begin(out, PACKET_INTERNED_DATA);
	add_entry(out, INTERNED_NAME, ids->name, function_name(functions, ids->function), 0);
	if (ids->is_new_category)
		add_entry(out, INTERNED_CATEGORY, ids->category, function->program->name, 0);
	if (function->file)
		add_entry(out, INTERNED_SOURCE, ids->name, function->file, function->line);
	proto_end(out, data);
	proto_end(out, packet);
}

void perfetto_intern(struct buffer *out, uint32_t sequence, const struct thread *thread,
		     struct functions *functions, const struct interned *all, size_t count)
{
	for (const struct interned *ids = all; ids < all + count; ids++) {
		if (ids->is_new_name && ids->is_counter) {
			AUTO_FREE char *name =
				format_text("%s (%s %d)", function_name(functions, ids->function),
					    thread_name(thread), thread->tid);
			describe_counter(out, thread, ids->name, name);
		} else if (ids->is_new_name) {
			intern_one(out, sequence, functions, ids);
		}
	}
}

static char *put_names(char *out, const struct functions *functions, const struct interned *ids)
{
	out = put_number(out, EVENT_NAME, ids->name);
	if (ids->category)
		out = put_number(out, EVENT_CATEGORY, ids->category);
	return function_get(functions, ids->function)->file ? put_number(out, EVENT_SOURCE, ids->name) : out;
}

static struct packet_tail make_tail(uint32_t sequence, const struct functions *functions,
				    const struct interned *ids)
{
	struct packet_tail tail = {0};
	char *out = put_number(tail.bytes, PACKET_SEQUENCE, sequence);
	*out++ = PROTO_TAG(PACKET_TRACK_EVENT, WIRE_BYTES);
	tail.event_length_at = (uint8_t)(out - tail.bytes);
	char *length = out++;
	out = put_number(out, EVENT_TYPE, ids ? TYPE_BEGIN : TYPE_END);
	if (ids)
		out = put_names(out, functions, ids);
	*length = (char)(out - length - 1);
	tail.size = (uint8_t)(out - tail.bytes);
	return tail;
}

struct packet_tail perfetto_end_tail(uint32_t sequence)
{
	return make_tail(sequence, NULL, NULL);
}

struct packet_tail perfetto_begin_tail(uint32_t sequence, const struct functions *functions,
				       const struct interned *ids)
{
	return make_tail(sequence, functions, ids);
}

static char *put_flag(char *out, char name)
{
	const char argument[FLAG_SIZE] = {PROTO_TAG(EVENT_ARGUMENT, WIRE_BYTES),    FLAG_SIZE - 2,
					  PROTO_TAG(ARGUMENT_NAME_ID, WIRE_VARINT), name,
					  PROTO_TAG(AS_BOOL, WIRE_VARINT),	    1};
	return (char *)memcpy(out, argument, FLAG_SIZE) + FLAG_SIZE;
}

static void add_flag(struct buffer *out, char name)
{
	buffer_commit(out, put_flag(buffer_room(out, FLAG_SIZE), name));
}

char *perfetto_put_tail_call(char *out, uint64_t elapsed, const struct packet_tail *tail)
{
	char *end = perfetto_put_plain(out, elapsed, tail);
	out[1] += FLAG_SIZE;
	end[tail->event_length_at - tail->size] += FLAG_SIZE;
	return put_flag(end, TAIL_CALL_ARGUMENT);
}

void perfetto_add_argument(struct buffer *out, const struct argument *argument)
{
	size_t start = proto_begin(out, EVENT_ARGUMENT);
	proto_text(out, ARGUMENT_NAME, argument->key);
	switch (argument->type) {
	case ARGUMENT_COUNT: proto_number(out, AS_UNSIGNED, argument->number); break;
	case ARGUMENT_ADDRESS: proto_number(out, AS_POINTER, argument->number); break;
	case ARGUMENT_RATIO: proto_double(out, AS_DOUBLE, argument->ratio); break;
	case ARGUMENT_TEXT: proto_text(out, AS_TEXT, argument->text); break;
	}
	proto_end(out, start);
}

static void add_arguments(struct buffer *out, const struct batch *batch, const struct event *event)
{
	if (event->flags & EVENT_IS_TAIL_CALL)
		add_flag(out, TAIL_CALL_ARGUMENT);
	if (event->flags & EVENT_IS_INFERRED)
		add_flag(out, INFERRED_ARGUMENT);
	if (event->kind == EVENT_ENTER && event->function == FUNCTION_GAP)
		perfetto_add_argument(out, &(struct argument){"cause", ARGUMENT_TEXT,
							      .text = gap_cause_name(event_cause(event))});
	if (event->kind == EVENT_ENTER && event->function == FUNCTION_OFF_CPU)
		perfetto_add_argument(out, &(struct argument){"state", ARGUMENT_TEXT,
							      .text = wait_state_name(event_cause(event))});
	if (event->flags & EVENT_HAS_ARGUMENTS)
		for (const struct argument *argument = &batch->arguments.at[event->value]; argument->key;
		     argument++)
			perfetto_add_argument(out, argument);
}

void perfetto_add_event(struct buffer *out, uint32_t sequence, const struct thread *thread, uint64_t elapsed,
			const struct batch *batch, const struct event *event,
			const struct functions *functions, const struct interned *ids)
{
	static const uint8_t types[] = {[EVENT_ENTER] = TYPE_BEGIN,
					[EVENT_LEAVE] = TYPE_END,
					[EVENT_MARK] = TYPE_INSTANT,
					[EVENT_COUNTER] = TYPE_COUNTER};
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_TIMESTAMP, elapsed);
	proto_number(out, PACKET_SEQUENCE, sequence);
	size_t track_event = proto_begin(out, PACKET_TRACK_EVENT);
	proto_number(out, EVENT_TYPE, types[event->kind]);
	if (event->kind == EVENT_COUNTER) {
		proto_number(out, EVENT_TRACK, perfetto_thread_track(thread, ids->name));
		proto_number(out, EVENT_VALUE, event->value);
	} else if (event->kind != EVENT_LEAVE) {
		buffer_commit(out, put_names(buffer_room(out, sizeof(struct packet_tail)), functions, ids));
	}
	add_arguments(out, batch, event);
	proto_end(out, track_event);
	proto_end(out, packet);
}
