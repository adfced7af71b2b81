#include "output/outputs.h"

#include "base/text.h"

struct output_slot {
	struct batch batch;
	unsigned feeds;
	size_t number; /* among those that feed timelines */
	size_t aggregate_number;
	struct piece *pieces; /* by output */
	struct slice_counts slices;
};

static struct slice_counts count_slices(const struct batch *batch, unsigned max_depth)
{
	uint64_t entered = 0, too_deep = 0, inferred = 0;
	const struct event *end = batch->events.at + batch->events.count;
	for (const struct event *event = batch->events.at; event < end; event++) {
		entered += event->kind == EVENT_ENTER;
		if (unlikely(event->depth >= max_depth))
			too_deep += event->kind == EVENT_ENTER;
		else if (unlikely(event->flags & EVENT_IS_INFERRED))
			inferred++;
	}
	return (struct slice_counts){entered - too_deep, inferred, too_deep};
}

static enum feed feed_of(const struct format *format)
{
	if (format->is_by_thread)
		return FEEDS_TIMELINES_BY_THREAD;
	return format_has_slices(format) ? FEEDS_TIMELINES : FEEDS_AGGREGATES;
}

static void encode(void *context, size_t slot_index, size_t worker)
{
	struct outputs *outputs = context;
	struct output_slot *slot = &outputs->slots[slot_index];
	batch_complete(&slot->batch);
	if (slot->feeds & FEEDS_AGGREGATES && outputs->results->parallel_costs)
		parallel_costs_add(outputs->results->parallel_costs, &slot->batch, slot->aggregate_number,
				   worker);
	slot->slices = slot->feeds & FEEDS_TIMELINES && outputs->has_timeline
			       ? count_slices(&slot->batch, outputs->results->settings->max_depth)
			       : (struct slice_counts){0};
	for (size_t i = 0; i < outputs->list.count; i++) {
		struct output *output = &outputs->list.at[i];
		if (!output->writer || !(slot->feeds & feed_of(output->format)))
			continue;
		output->format->timeline->encode(
			output->writer,
			(struct encoding){&slot->batch, slot->number, worker, &slot->pieces[i].bytes});
		destination_pack(&output->destination, &slot->pieces[i]);
	}
}

static void write_and_add_up(void *context, size_t slot_index)
{
	struct outputs *outputs = context;
	struct results *results = outputs->results;
	struct output_slot *slot = &outputs->slots[slot_index];
	for (size_t i = 0; i < outputs->list.count; i++) {
		if (outputs->list.at[i].sample_writer)
			continue;
		destination_write(&outputs->list.at[i].destination, &slot->pieces[i]);
		if (outputs->list.at[i].destination.file.failure)
			outputs->has_failed = true;
	}
	results->slices.written += slot->slices.written;
	results->slices.inferred += slot->slices.inferred;
	results->slices.too_deep += slot->slices.too_deep;
	if (slot->feeds & FEEDS_AGGREGATES)
		results_add(results, &slot->batch);
}

static void take_sorted(void *context, struct batch *batch)
{
	outputs_take(context, batch, FEEDS_TIMELINES_BY_THREAD);
}

static bool open_output(struct outputs *outputs, const struct output_request *request, size_t worker_count,
			struct error *error)
{
	vector_push(&outputs->list, (struct output){.format = request->format,
						    .path = request->path,
						    .program = request->program});
	struct output *output = &vector_last(&outputs->list);
	if (!destination_open(&output->destination, request->path, ends_with(request->path, ".gz"), error))
		return false;
	outputs->has_timeline |= format_has_slices(output->format);
	if (output->format->is_by_thread && !outputs->sorter)
		outputs->sorter = thread_sorter_new((struct batch_sink){take_sorted, outputs});
	if (output->format->holds_samples && !outputs->results->stacks)
		outputs->results->stacks = stack_table_new();
	if (output->format->samples)
		output->sample_writer = output->format->samples->open(outputs->results, &output->destination);
	if (output->format->timeline)
		output->writer = output->format->timeline->open(outputs->results, worker_count,
								&output->destination.own.bytes);
	return true;
}

bool outputs_open(struct outputs *outputs, const struct output_request *requests, size_t count,
		  struct results *results, struct thread_pool *pool, struct error *error)
{
	size_t slot_count = MIN(2 * pool->size - 1, pool->size + 2);
	*outputs = (struct outputs){.results = results};
	vector_reserve(&outputs->list, count); /* writers keep pointers into it */
	outputs->slots = allocate_zeroed(slot_count, sizeof *outputs->slots);
	for (size_t i = 0; i < slot_count; i++)
		outputs->slots[i].pieces = allocate_zeroed(count, sizeof(struct piece));
	ordered_queue_init(&outputs->queue, pool, slot_count,
			   (struct ordered_queue_steps){encode, write_and_add_up, outputs});

	if (results->needs & NEEDS_COSTS && pool->size >= LARGE_POOL)
		results->parallel_costs = parallel_costs_new(&results->costs, pool->size);
	for (size_t i = 0; i < count; i++)
		if (!open_output(outputs, &requests[i], pool->size, error))
			return false;
	return true;
}

/* Batches are encoded apart, yet a range of code runs from the event before it. */
static void note_times_before(struct outputs *outputs, struct batch *batch)
{
	vector_each (span, &batch->spans) {
		vector_extend_to(&outputs->last_times, span->thread->index + 1);
		span->time_before = outputs->last_times.at[span->thread->index];
		outputs->last_times.at[span->thread->index] =
			batch->events.at[span->first + span->count - 1].time;
	}
}

void outputs_take(struct outputs *outputs, struct batch *batch, unsigned feeds)
{
	if (outputs->results->needs & NEEDS_CODE || outputs->sorter)
		batch_complete(batch);
	if (outputs->results->needs & NEEDS_CODE && feeds & FEEDS_AGGREGATES)
		note_times_before(outputs, batch);
	if (outputs->sorter && feeds & FEEDS_TIMELINES && !thread_sorter_hold(outputs->sorter, batch))
		feeds |= FEEDS_TIMELINES_BY_THREAD;
	struct output_slot *slot = &outputs->slots[ordered_queue_next_slot(&outputs->queue)];
	SWAP(slot->batch, *batch);
	slot->feeds = feeds;
	slot->number = outputs->timeline_batches;
	outputs->timeline_batches += !!(feeds & FEEDS_TIMELINES);
	slot->aggregate_number = outputs->aggregate_batches;
	outputs->aggregate_batches += !!(feeds & FEEDS_AGGREGATES);
	if (!outputs->queue.loaded) /* the headers wait until there is something to put under them */
		vector_each (output, &outputs->list)
			if (!output->sample_writer)
				destination_flush(&output->destination);
	ordered_queue_submit(&outputs->queue);
}

void outputs_take_sample(struct outputs *outputs, const struct sample *sample)
{
	vector_each (output, &outputs->list) {
		if (!output->sample_writer)
			continue;
		output->format->samples->write(output->sample_writer, sample);
		if (output->destination.file.failure)
			outputs->has_failed = true;
	}
}

void outputs_drain(struct outputs *outputs)
{
	if (outputs->sorter && !outputs->has_failed)
		thread_sorter_finish(outputs->sorter);
	ordered_queue_drain(&outputs->queue, 0);
	results_finish(outputs->results);
}

static void close_writer(struct output *output)
{
	if (output->writer)
		output->format->timeline->close(output->writer, &output->destination.own.bytes);
	output->writer = NULL;
}

static bool write_rest(const struct results *results, struct output *output, struct error *error)
{
	const struct format *format = output->format;
	struct destination *destination = &output->destination;
	if (output->writer && format->timeline->finish)
		format->timeline->finish(output->writer, destination);
	close_writer(output);
	if (output->sample_writer)
		format->samples->finish(output->sample_writer);
	return (!format->write || format->write(results, destination, error)) &&
	       (!format->write_profile ||
		format->write_profile((struct profile_output){results->chosen_profiles.at[output->program],
							      results->settings, output->path},
				      destination, error)) &&
	       destination_end(destination, error);
}

/* Pipes come last: a reader such as head may close one early, and SIGPIPE must not cost the files. */
bool outputs_commit(struct outputs *outputs, struct error *error)
{
	if (outputs->sorter && !thread_sorter_check(outputs->sorter, error))
		return false;
	vector_each (output, &outputs->list)
		if (!output_file_check(&output->destination.file, error))
			return false;
	vector_each (output, &outputs->list)
		if (!output->destination.is_pipe && !write_rest(outputs->results, output, error))
			return false;
	vector_each (output, &outputs->list)
		if (!output_file_commit(&output->destination.file, error))
			return false;
	vector_each (output, &outputs->list)
		if (output->destination.is_pipe && !write_rest(outputs->results, output, error))
			return false;
	vector_each (output, &outputs->list)
		vector_push(&outputs->results->files, (struct written_file){output->format, output->path,
									    output->destination.file.size});
	return true;
}

void outputs_close(struct outputs *outputs)
{
	ordered_queue_deinit(&outputs->queue);
	for (size_t slot = 0; slot < outputs->queue.slot_count; slot++) {
		for (size_t i = 0; i < outputs->list.count; i++)
			piece_free(&outputs->slots[slot].pieces[i]);
		free(outputs->slots[slot].pieces);
		batch_free(&outputs->slots[slot].batch);
	}
	free(outputs->slots);
	vector_free(&outputs->last_times);
	thread_sorter_free(outputs->sorter);
	vector_each (output, &outputs->list) {
		close_writer(output);
		if (output->sample_writer)
			output->format->samples->free(output->sample_writer);
		destination_close(&output->destination);
	}
	vector_free(&outputs->list);
}
