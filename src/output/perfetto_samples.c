#include "output/perfetto_samples.h"

#include "output/perfetto_fields.h"

enum {
	INTERNED_FUNCTION_NAME = 5,
	INTERNED_FRAME,
	INTERNED_STACK,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH,
	INTERNED_MAPPING = 19
};
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS };
enum { STACK_FRAME = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_COUNT = 6 };
enum { DEFAULT_SAMPLE = 12, SAMPLE_TIMEBASE = 1, TIMEBASE_NAME = 10 };

/* Perfetto draws a counter for each CPU from these packets, whatever they hold. Here it is 1 at each sample.
 */
static void begin_sequence(struct buffer *out)
{
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_SEQUENCE, SAMPLES_SEQUENCE);
	proto_number(out, PACKET_SEQUENCE_FLAGS, STATE_IS_CLEARED);
	size_t defaults = proto_begin(out, PACKET_DEFAULTS), sample = proto_begin(out, DEFAULT_SAMPLE);
	size_t timebase = proto_begin(out, SAMPLE_TIMEBASE);
	proto_text(out, TIMEBASE_NAME, "samples");
	proto_end(out, timebase);
	proto_end(out, sample);
	proto_end(out, defaults);
	proto_end(out, packet);
}

static void intern_text(struct buffer *out, unsigned table, uint32_t id, const char *text)
{
	size_t entry = proto_begin(out, table);
	proto_number(out, ENTRY_ID, id);
	proto_text(out, ENTRY_TEXT, text);
	proto_end(out, entry);
}

static uint32_t intern_mapping(struct perfetto_samples *samples, const struct program *program,
			       struct buffer *out)
{
	size_t index = program ? program->index + 1 : 0;
	vector_extend_to(&samples->mapping_ids, index + 1);
	if (samples->mapping_ids.at[index])
		return samples->mapping_ids.at[index];
	uint32_t id = samples->mapping_ids.at[index] = ++samples->mapping_count;
	intern_text(out, INTERNED_PATH, id, program ? program->path + (*program->path == '/') : "");
	intern_text(out, INTERNED_BUILD_ID, id, "");
	size_t entry = proto_begin(out, INTERNED_MAPPING);
	proto_number(out, ENTRY_ID, id);
	proto_number(out, MAPPING_BUILD_ID, id);
	proto_number(out, MAPPING_PATH, id);
	proto_end(out, entry);
	return id;
}

static void intern_frame(struct perfetto_samples *samples, struct functions *functions, function_id function,
			 struct buffer *out)
{
	vector_extend_to(&samples->frame_ids, function + 1);
	if (samples->frame_ids.at[function])
		return;
	uint32_t id = samples->frame_ids.at[function] = ++samples->frame_count;
	uint32_t mapping = intern_mapping(samples, function_get(functions, function)->program, out);
	intern_text(out, INTERNED_FUNCTION_NAME, id, function_name(functions, function));
	size_t entry = proto_begin(out, INTERNED_FRAME);
	proto_number(out, ENTRY_ID, id);
	proto_number(out, FRAME_NAME, id);
	proto_number(out, FRAME_MAPPING, mapping);
	proto_end(out, entry);
}

static void intern_stack(struct perfetto_samples *samples, const struct results *results, uint32_t number,
			 struct buffer *out)
{
	const struct sampled_stack *stack = stack_table_get(results->stacks, number);
	if (!samples->frame_count)
		begin_sequence(out);
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_SEQUENCE, SAMPLES_SEQUENCE);
	size_t data = proto_begin(out, PACKET_INTERNED_DATA);
	for (size_t i = 0; i < stack->depth; i++)
		intern_frame(samples, results->functions, stack->functions[i], out);
	size_t entry = proto_begin(out, INTERNED_STACK);
	proto_number(out, ENTRY_ID, number + 1);
	for (size_t i = 0; i < stack->depth; i++)
		proto_number(out, STACK_FRAME, samples->frame_ids.at[stack->functions[i]]);
	proto_end(out, entry);
	proto_end(out, data);
	proto_end(out, packet);
	samples->is_stack_known.at[number] = true;
}

/* Both messages are shorter than 128 bytes, so their lengths take one. */
static void add_sample(struct buffer *buffer, const struct thread *thread, const struct event *event)
{
	enum { LONGEST_PACKET = 64 };
	char *out = buffer_room(buffer, LONGEST_PACKET);
	*out++ = PROTO_TAG(TRACE_PACKET, WIRE_BYTES);
	char *packet_length = out++;
	out = put_number(out, PACKET_TIMESTAMP, event->time);
	out = put_number(out, PACKET_SEQUENCE, SAMPLES_SEQUENCE);
	out = put_varint(out, PROTO_TAG(PACKET_SAMPLE, WIRE_BYTES));
	char *sample_length = out++;
	if (event->sample.cpu >= 0)
		out = put_number(out, SAMPLE_CPU, (uint64_t)event->sample.cpu);
	out = put_number(out, SAMPLE_PID, (uint64_t)thread->process->shown_pid);
	out = put_number(out, SAMPLE_TID, (uint64_t)thread->shown_tid);
	out = put_number(out, SAMPLE_STACK, event->sample.stack + 1);
	out = put_number(out, SAMPLE_COUNT, 1);
	*sample_length = (char)(out - sample_length - 1);
	*packet_length = (char)(out - packet_length - 1);
	buffer_commit(buffer, out);
}

void perfetto_samples_add(struct perfetto_samples *samples, const struct results *results,
			  const struct batch *batch, struct buffer *out)
{
	vector_each (span, &batch->spans) {
		const struct event *event = batch->events.at + span->first;
		for (const struct event *end = event + span->count; event < end; event++) {
			if (likely(event->kind != EVENT_STACK))
				continue;
			vector_extend_to(&samples->is_stack_known, event->sample.stack + 1);
			if (!samples->is_stack_known.at[event->sample.stack])
				intern_stack(samples, results, event->sample.stack, out);
			add_sample(out, span->thread, event);
		}
	}
}

void perfetto_samples_free(struct perfetto_samples *samples)
{
	vector_free(&samples->is_stack_known);
	vector_free(&samples->frame_ids);
	vector_free(&samples->mapping_ids);
}
