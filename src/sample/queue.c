#include "sample/queue.h"

struct queued_sample *sample_queue_add(struct sample_queue *queue, const struct sample *sample,
				       const struct event_role *role, const function_id *stack, size_t depth)
{
	vector_push(&queue->samples,
		    (struct queued_sample){.time = sample->time,
					   .period = sample->period,
					   .thread = sample->thread,
					   .role = role,
					   .cpu = sample->cpu,
					   .is_total = sample->is_total,
					   .is_selected = true,
					   .order = queue->added++,
					   .first_function = (uint32_t)queue->functions.count,
					   .is_untimed = sample->is_untimed || !sample->time,
					   .depth = (uint32_t)depth + role->is_a_frame,
					   .arguments = NULL});
	vector_reserve(&queue->functions, depth);
	function_id *outermost = queue->functions.at + queue->functions.count;
	for (size_t i = 0; i < depth; i++)
		outermost[i] = stack[depth - 1 - i];
	queue->functions.count += depth;
	if (role->is_a_frame)
		vector_push(&queue->functions, role->name);
	return &vector_last(&queue->samples);
}

static int by_thread_then_time(const void *left, const void *right)
{
	const struct queued_sample *a = left, *b = right;
	if (a->thread != b->thread)
		return COMPARE(a->thread->index, b->thread->index);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

size_t sample_queue_sort(struct sample_queue *queue, struct queue_position limit)
{
	struct queued_sample *samples = queue->samples.at;
	size_t due = 0;
	bool is_sorted = true;
	vector_each (sample, &queue->samples) {
		if (queued_sample_is_due(sample, limit)) {
			SWAP(samples[due], *sample);
			is_sorted = is_sorted &&
				    (!due || by_thread_then_time(&samples[due - 1], &samples[due]) < 0);
			due++;
		}
	}
	if (!is_sorted)
		sort_items(samples, due, sizeof *samples, by_thread_then_time);
	return due;
}

void sample_queue_drop(struct sample_queue *queue, size_t count)
{
	queue->samples.count -= count;
	queue->spare.count = 0;
	vector_reserve(&queue->spare, 1);
	for (size_t i = 0; i < queue->samples.count; i++) {
		struct queued_sample sample = queue->samples.at[count + i];
		vector_append(&queue->spare, queue->functions.at + sample.first_function, sample.depth);
		sample.first_function = (uint32_t)queue->spare.count - sample.depth;
		queue->samples.at[i] = sample;
	}
	SWAP(queue->functions, queue->spare);
}

void sample_queue_free(struct sample_queue *queue)
{
	vector_each (sample, &queue->samples)
		free(sample->arguments);
	vector_free(&queue->samples);
	vector_free(&queue->functions);
	vector_free(&queue->spare);
}
