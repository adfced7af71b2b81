#include "pgo/trace_sampler.h"

#include "recording/selection.h"

/* The state of one trace buffer, which is a CPU's or a thread's. */
struct buffer_state {
	uint64_t until_sample; /* instructions, the sampled one included */
	const struct trace_stream *stream;
	const struct thread *thread;
	struct sampled_ranges history; /* how that thread's last segment ended */
};

struct trace_sampler {
	struct trace_sampler_settings settings;
	struct instruction_decoder decoder;
	struct map offsets;	 /* of instructions from a block, by the block and by how many lie between */
	struct map buffers;	 /* by recording, and by CPU or thread */
	struct map last_buffers; /* by thread */
	VECTOR(bool) has_run;	 /* by function */
	VECTOR(struct trace_sample) samples;
	VECTOR(size_t) free_numbers;
	struct sampled_ranges spare;
	VECTOR(struct transfer) probed; /* the segment's transfers, with probes among them */
};

/* One segment on its way to the sink. Instructions are numbered from 1 at its start. */
struct delivery {
	struct trace_sampler *sampler;
	struct buffer_state *buffer;
	const struct thread *thread;

	const struct transfer *uncopied;
	const struct transfer *previous; /* or NULL; a sample's time lies between its and the next one's */
	const struct branch_range *ranges;
	size_t range_count, ranges_passed;
	uint32_t base;	   /* the chunk's instructions before the segment */
	uint64_t last_gap; /* how many instructions came before it */
	bool has_gap;
	bool is_in_guest; /* whose addresses would be taken for the host's, so it gets no samples */
};

struct trace_sampler *trace_sampler_new(struct trace_sampler_settings settings)
{
	struct trace_sampler *sampler = NEW(struct trace_sampler);
	sampler->settings = settings;
	return sampler;
}

void trace_sampler_free(struct trace_sampler *sampler)
{
	if (!sampler)
		return;
	map_each (entry, &sampler->buffers) {
		struct buffer_state *buffer = entry->pointer;
		vector_free(&buffer->history);
		free(buffer);
	}
	vector_each (sample, &sampler->samples)
		vector_free(&sample->ranges);
	instruction_decoder_free(&sampler->decoder);
	map_free(&sampler->offsets);
	map_free(&sampler->buffers);
	map_free(&sampler->last_buffers);
	vector_free(&sampler->has_run);
	vector_free(&sampler->samples);
	vector_free(&sampler->free_numbers);
	vector_free(&sampler->spare);
	vector_free(&sampler->probed);
	free(sampler);
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

unsigned trace_sampler_default_period(const struct recording_set *set)
{
	enum { SAMPLES_WANTED = 20000, INSTRUCTIONS_PER_BYTE = 10, SHORTEST = 500 };
	uint64_t size = 0;
	vector_each (recording, &set->recordings)
		vector_each (stream, &(*recording)->streams)
			size += stream->size;
	uint64_t period = MAX(size * INSTRUCTIONS_PER_BYTE / SAMPLES_WANTED, SHORTEST);
	while (!is_prime(period)) /* so that it keeps step with no loop */
		period++;
	return (unsigned)MIN(period, UINT32_MAX);
}

static uint64_t end_of_range(const struct delivery *delivery, size_t index)
{
	return (uint32_t)(delivery->ranges[index].instructions - delivery->base);
}

static uint64_t start_of_range(const struct delivery *delivery, size_t index)
{
	return index ? end_of_range(delivery, index - 1) : 0;
}

/* The index of the range that holds an instruction, for rising numbers. Even strides let the CPU fetch ahead,
 * while a binary search would wait for each of its cache misses. */
static size_t find_range(struct delivery *delivery, uint64_t number)
{
	size_t index = delivery->ranges_passed;
	for (size_t stride = 64; stride; stride /= 8)
		while (index + stride <= delivery->range_count &&
		       end_of_range(delivery, index + stride - 1) < number)
			index += stride;
	return delivery->ranges_passed = index;
}

/* Adds a range that ran just before those in `ranges`. False if no earlier one is to follow. */
static bool add_earlier(struct sampled_ranges *ranges, struct branch_range range, size_t most)
{
	struct branch_range *later = ranges->count ? &vector_last(ranges) : NULL;
	bool has_stopped = later && range.ending != RANGE_ENDS_IN_BRANCH;
	if (has_stopped && range.exit == RANGE_HAS_NO_EXIT) {
		if (range.last != later->first)
			return false;
		later->first = range.first;
		later->instructions += range.instructions;
		return true;
	}
	bool is_exec = has_stopped && range.last != later->first && later->first->arrival & TO_PROGRAM_ENTRY;
	if (is_exec || ranges->count == most)
		return false;
	vector_push(ranges, range);
	return true;
}

/* Replaces `ranges` with the segment's first `count`, and those before them, as far back as is needed. */
static void collect_ranges(const struct delivery *delivery, size_t count, struct sampled_ranges *ranges)
{
	size_t most = delivery->sampler->settings.branch_count + 1;
	ranges->count = 0;
	for (size_t i = count; i--;) {
		struct branch_range sampled = delivery->ranges[i];
		uint64_t end = end_of_range(delivery, i);
		sampled.instructions = (uint32_t)(end - start_of_range(delivery, i));
		if ((delivery->has_gap && end <= delivery->last_gap) || !add_earlier(ranges, sampled, most))
			return;
	}
	vector_each (range, &delivery->buffer->history)
		if (delivery->has_gap || !add_earlier(ranges, *range, most))
			return;
}

/* The address of the instruction that comes `skipped` others after the start of a range. */
static uint64_t find_instruction(struct trace_sampler *sampler, const struct thread *thread, uint64_t time,
				 const struct branch_range *range, uint64_t skipped)
{
	const struct block *block = range->first;
	uint64_t start = block->address + range->bias, address = start;
	uint64_t known = map_get(&sampler->offsets, (uintptr_t)block, skipped);
	if (known && !is_kernel_address(start)) /* the kernel patches its code */
		return start + known;
	const struct mapping *mapping = thread_mapping(thread, time, address);
	struct instruction instruction;
	for (uint64_t left = skipped; mapping && left; left--, address += instruction.size) {
		struct patched_code patched =
			code_at_time(&thread->recording->patches, mapping, address, time);
		struct cursor code = cursor_over(patched.bytes, patched.size, false);
		instruction_decoder_reset(&sampler->decoder);
		if (!arch_decode(block->architecture, &sampler->decoder, &code, &instruction))
			break;
	}
	if (address != start)
		map_put(&sampler->offsets, (uintptr_t)block, skipped)->value = address - start;
	return address;
}

static void copy_up_to(struct delivery *delivery, const struct transfer *end)
{
	vector_append(&delivery->sampler->probed, delivery->uncopied, (size_t)(end - delivery->uncopied));
	delivery->uncopied = end;
}

static size_t new_sample(struct trace_sampler *sampler)
{
	if (sampler->free_numbers.count)
		return sampler->free_numbers.at[--sampler->free_numbers.count];
	vector_push(&sampler->samples, (struct trace_sample){0});
	return sampler->samples.count - 1;
}

static bool is_selected(const struct delivery *delivery, uint64_t time)
{
	const struct selection *selection = delivery->sampler->settings.selection;
	return selection_has_moment(selection, delivery->thread, time) &&
	       selection_has_cpu(selection, delivery->buffer->stream->cpu);
}

/* Samples the segment's instruction `number`, which is one of those that `next` counts. `done` is how many
 * instructions the earlier transfers count. */
static void sample_instruction(struct delivery *delivery, uint64_t number, const struct transfer *next,
			       uint64_t done, bool is_extra)
{
	struct trace_sampler *sampler = delivery->sampler;
	uint64_t start = (delivery->previous ? delivery->previous : next)->time;
	uint64_t time = start + (uint64_t)((double)(next->time - start) * (double)(number - done - 1) /
					   next->instructions);
	size_t index = find_range(delivery, number);
	if (index == delivery->range_count || delivery->is_in_guest || !is_selected(delivery, time))
		return;

	struct transfer probe = {.time = time, .address = new_sample(sampler), .kind = TRANSFER_PROBE};
	struct trace_sample *sample = &sampler->samples.at[probe.address];
	const struct thread *thread = delivery->thread;
	uint64_t into_range = number - start_of_range(delivery, index) - 1;
	uint64_t address =
		find_instruction(sampler, thread, trace_look_up_time(&thread->recording->trace, time),
				 &delivery->ranges[index], into_range);
	*sample = (struct trace_sample){
		thread, delivery->buffer->stream->cpu, time, address, sample->ranges, into_range, is_extra};
	collect_ranges(delivery, index + 1, &sample->ranges);
	copy_up_to(delivery, next);
	vector_push(&sampler->probed, probe);
}

static bool enters_new_function(const struct delivery *delivery, const struct transfer *transfer)
{
	struct trace_sampler *sampler = delivery->sampler;
	if (transfer->kind > TRANSFER_JUMP)
		return false;
	vector_extend_to(&sampler->has_run, (size_t)transfer->function + 1);
	if (likely(sampler->has_run.at[transfer->function]) || !is_selected(delivery, transfer->time))
		return false;
	sampler->has_run.at[transfer->function] = true;
	return true;
}

static void sample_segment(struct delivery *delivery, const struct transfer *first,
			   const struct transfer *end)
{
	const struct trace_sampler_settings *settings = &delivery->sampler->settings;
	uint64_t done = 0, due = delivery->buffer->until_sample;
	/* An extra sample comes a little after control leaves a new function, so that its code is in the
	 * ranges. Functions that are left while one is due share the next. */
	enum { EXTRA_DELAY = 24 };
	uint64_t extra_due = UINT64_MAX, last_left = 0;
	bool is_in_new_function = false;
	for (const struct transfer *next = first; next < end; next++) {
		while (unlikely(extra_due <= done + next->instructions)) {
			for (; due < extra_due; due += settings->period)
				sample_instruction(delivery, due, next, done, false);
			sample_instruction(delivery, extra_due, next, done, true);
			extra_due =
				last_left + EXTRA_DELAY > extra_due ? last_left + EXTRA_DELAY : UINT64_MAX;
		}
		for (; unlikely(due <= done + next->instructions); due += settings->period)
			sample_instruction(delivery, due, next, done, false);
		done += next->instructions;
		if (next->kind != TRANSFER_CODE) /* or a sample's time would depend on the other outputs */
			delivery->previous = next;
		if (unlikely(next->kind == TRANSFER_GAP || next->kind >= TRANSFER_VM_ENTRY)) {
			if (next->kind != TRANSFER_GAP)
				delivery->is_in_guest = next->kind != TRANSFER_VM_EXIT;
			delivery->has_gap = true;
			delivery->last_gap = done;
		} else if (settings->meets_every_function && next->kind <= TRANSFER_JUMP) {
			if (unlikely(is_in_new_function)) {
				last_left = done;
				extra_due = MIN(extra_due, done + EXTRA_DELAY);
			}
			is_in_new_function = enters_new_function(delivery, next);
		}
	}
	delivery->buffer->until_sample = due - done;
}

/* The branches in a buffer's history count only if the same thread goes on there without a break. */
static struct buffer_state *enter_buffer(struct trace_sampler *sampler, const struct chunk *chunk,
					 const struct thread *thread)
{
	const struct trace_stream *stream = chunk->place.stream;
	uint64_t owner = stream->cpu >= 0 ? (uint64_t)stream->cpu : (uint64_t)1 << 32 | (uint32_t)stream->tid;
	struct map_entry *entry = map_put(&sampler->buffers, (uintptr_t)chunk->place.recording, owner);
	if (!entry->pointer) {
		entry->pointer = NEW(struct buffer_state);
		*(struct buffer_state *)entry->pointer =
			(struct buffer_state){.until_sample = sampler->settings.period};
	}
	struct buffer_state *buffer = entry->pointer;
	struct map_entry *last = map_put(&sampler->last_buffers, thread->index, 0);
	if (buffer->stream != stream || buffer->thread != thread || last->pointer != buffer)
		buffer->history.count = 0;
	last->pointer = buffer;
	buffer->stream = stream;
	buffer->thread = thread;
	return buffer;
}

bool trace_sampler_deliver(struct trace_sampler *sampler, const struct chunk *chunk,
			   const struct segment *segment, const struct transfer *transfers,
			   struct transfer_sink sink)
{
	const struct branch_range *ranges = chunk->ranges.at + segment->first_range;
	struct delivery delivery = {.sampler = sampler,
				    .buffer = enter_buffer(sampler, chunk, segment->thread),
				    .thread = segment->thread,
				    .uncopied = transfers,
				    .ranges = ranges,
				    .range_count = segment->range_count,
				    .base = segment->first_range ? ranges[-1].instructions : 0};
	sampler->probed.count = 0;
	sample_segment(&delivery, transfers, transfers + segment->count);
	copy_up_to(&delivery, transfers + segment->count);

	struct sampled_ranges history = sampler->spare;
	collect_ranges(&delivery, segment->range_count, &history);
	sampler->spare = delivery.buffer->history;
	delivery.buffer->history = history;
	/* The transfers go in one call, as they do without probes: the stack that is guessed after a gap
	 * depends on which transfers arrive together. */
	return sink.take(sink.context, segment->thread, sampler->probed.at, sampler->probed.count);
}

const struct trace_sample *trace_sampler_take(struct trace_sampler *sampler, uint64_t number)
{
	vector_push(&sampler->free_numbers, number);
	return &sampler->samples.at[number];
}
