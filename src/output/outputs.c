#include "output/outputs.h"

#include "base/text.h"

struct output_slot {
	struct batch batch;
	size_t number;
	struct piece *pieces; /* by output */
	struct slice_counts slices;
};

static struct slice_counts count_slices(const struct batch *batch, unsigned max_depth)
{
	uint64_t entered = 0, written = 0, inferred = 0;
	const struct event *events = batch->events.at;
	for (size_t i = 0; i < batch->events.count; i++) {
		bool is_shown = events[i].depth < max_depth, is_enter = events[i].kind == EVENT_ENTER;
		entered += is_enter;
		written += is_enter & is_shown;
		inferred += is_shown & !!(events[i].flags & EVENT_IS_INFERRED);
	}
	return (struct slice_counts){written, inferred, entered - written};
}

static void encode(void *context, size_t slot_index, size_t bench)
{
	struct outputs *outputs = context;
	struct output_slot *slot = &outputs->slots[slot_index];
	if (outputs->has_timeline)
		slot->slices = count_slices(&slot->batch, outputs->results.settings->max_depth);
	for (size_t i = 0; i < outputs->list.count; i++) {
		struct output *output = &outputs->list.at[i];
		if (!output->writer)
			continue;
		output->format->timeline->encode(
			output->writer,
			(struct encoding){&slot->batch, slot->number, bench, &slot->pieces[i].bytes});
		destination_pack(&output->destination, &slot->pieces[i]);
	}
}

static void write_and_add_up(void *context, size_t slot_index)
{
	struct outputs *outputs = context;
	struct results *results = &outputs->results;
	struct output_slot *slot = &outputs->slots[slot_index];
	for (size_t i = 0; i < outputs->list.count; i++) {
		destination_write(&outputs->list.at[i].destination, &slot->pieces[i]);
		if (outputs->list.at[i].destination.file.failure)
			outputs->has_failed = true;
	}
	results->slices.written += slot->slices.written;
	results->slices.inferred += slot->slices.inferred;
	results->slices.too_deep += slot->slices.too_deep;
	vector_each (span, &slot->batch.spans) {
		results->thread_count += !outputs->is_thread_seen.at[span->thread->index];
		outputs->is_thread_seen.at[span->thread->index] = true;
	}
	if (outputs->needs & NEEDS_CALL_TREE)
		call_tree_add(&results->tree, &slot->batch);
}

static bool open_output(struct outputs *outputs, const struct output_request *request, size_t bench_count,
			struct error *error)
{
	vector_push(&outputs->list, (struct output){.format = request->format});
	struct output *output = &vector_last(&outputs->list);
	if (!destination_open(&output->destination, request->path, ends_with(request->path, ".gz"), error))
		return false;
	outputs->needs |= output->format->needs;
	if (output->format->timeline) {
		outputs->has_timeline = true;
		output->writer = output->format->timeline->open(&outputs->results, bench_count,
								&output->destination.own.bytes);
	}
	return true;
}

bool outputs_open(struct outputs *outputs, const struct output_request *requests, size_t count,
		  const struct catalog *catalog, const struct output_settings *settings, struct crew *crew,
		  struct error *error)
{
	struct functions *functions = &catalog->programs->functions;
	size_t slot_count = 2 * crew->size - 1;
	*outputs = (struct outputs){
		.results = {.catalog = catalog, .functions = functions, .settings = settings}};
	call_tree_init(&outputs->results.tree, functions, settings);
	vector_extend_to(&outputs->is_thread_seen, catalog->threads.count);
	outputs->slots = allocate_zeroed(slot_count, sizeof *outputs->slots);
	for (size_t i = 0; i < slot_count; i++)
		outputs->slots[i].pieces = allocate_zeroed(count, sizeof(struct piece));
	conveyor_init(&outputs->conveyor, crew, slot_count,
		      (struct conveyor_steps){encode, write_and_add_up, outputs});

	for (size_t i = 0; i < count; i++)
		if (!open_output(outputs, &requests[i], crew->size, error))
			return false;
	return true;
}

static void take_batch(void *context, struct batch *batch)
{
	struct outputs *outputs = context;
	struct output_slot *slot = &outputs->slots[conveyor_next_slot(&outputs->conveyor)];
	struct batch spent = slot->batch;
	slot->batch = *batch;
	*batch = spent;
	slot->number = outputs->conveyor.loaded;
	if (slot->number == 0) /* the headers wait until there is something to put under them */
		vector_each (output, &outputs->list)
			destination_flush(&output->destination);
	conveyor_load(&outputs->conveyor);
}

struct batch_sink outputs_sink(struct outputs *outputs)
{
	return (struct batch_sink){take_batch, outputs};
}

void outputs_drain(struct outputs *outputs)
{
	struct results *results = &outputs->results;
	conveyor_drain(&outputs->conveyor);
	results->coverage = coverage_measure(results->catalog->programs, &results->tally);
}

static void close_writer(struct output *output)
{
	if (output->writer)
		output->format->timeline->close(output->writer, &output->destination.own.bytes);
	output->writer = NULL;
}

bool outputs_commit(struct outputs *outputs, struct error *error)
{
	vector_each (output, &outputs->list)
		if (!output_file_check(&output->destination.file, error))
			return false;
	vector_each (output, &outputs->list) {
		close_writer(output);
		if (output->format->write &&
		    !output->format->write(&outputs->results, &output->destination, error))
			return false;
		if (!destination_end(&output->destination, error))
			return false;
	}
	vector_each (output, &outputs->list)
		if (!output_file_commit(&output->destination.file, error))
			return false;
	return true;
}

void outputs_close(struct outputs *outputs)
{
	conveyor_deinit(&outputs->conveyor);
	for (size_t slot = 0; slot < outputs->conveyor.slot_count; slot++) {
		for (size_t i = 0; i < outputs->list.count; i++)
			piece_free(&outputs->slots[slot].pieces[i]);
		free(outputs->slots[slot].pieces);
		batch_free(&outputs->slots[slot].batch);
	}
	free(outputs->slots);
	vector_each (output, &outputs->list) {
		close_writer(output);
		destination_close(&output->destination);
	}
	vector_free(&outputs->list);
	vector_free(&outputs->is_thread_seen);
	call_tree_deinit(&outputs->results.tree);
	tally_free(&outputs->results.tally);
	vector_free(&outputs->results.coverage.programs);
}
