#include "pt/decoder.h"

#include "pt/holes.h"
#include "pt/planner.h"
#include "pt/walker.h"

/* What one thread needs to walk chunks. */
struct decoder_bench {
	struct finder *finder;
	struct buffer bytes;
	struct tally tally;
};

/* A chunk on its way through the merge. */
struct entry {
	struct chunk chunk;
	size_t merged_stretches;
};

struct pass {
	struct decoder *decoder;
	struct transfer_sink sink;
	struct decode_request request;
	struct conveyor conveyor;
	struct entry **slots;
	_Atomic bool is_stopped;

	/* The merge's own, which only finish() touches. */
	struct heap waiting; /* entries, by the time of their next stretch */
	VECTOR(struct entry *) spare;
	uint64_t entry_count, fault_count;
	struct holes holes;
	struct map elapsed_by_thread; /* where the trace has no time */
	struct error error;
};

void decoder_init(struct decoder *decoder, const struct catalog *catalog, struct crew *crew,
		  struct decode_options options)
{
	*decoder = (struct decoder){.catalog = catalog, .crew = crew, .chunk_size = USUAL_CHUNK_SIZE};
	graph_init(&decoder->graph, catalog, options);
	decoder->benches =
		allocate_zeroed(crew->size + 1, sizeof *decoder->benches); /* the last is the merge's */
}

void decoder_deinit(struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->crew->size; i++) {
		finder_free(decoder->benches[i].finder);
		buffer_free(&decoder->benches[i].bytes);
	}
	free(decoder->benches);
	graph_deinit(&decoder->graph);
}

bool decoder_find_start(const struct decoder *decoder, uint64_t *time, struct error *error)
{
	struct planner planner;
	if (planner_init(&planner, decoder->catalog, decoder->chunk_size, error) && planner.by_time.count)
		*time = MIN(*time, planner.by_time.at[0].key);
	planner_deinit(&planner);
	return !error_is_set(error);
}

/* Counts what is selected of the stretch, and leaves it only the legs that are. */
static void count_stretch(struct pass *pass, size_t bench, struct chunk *chunk, struct stretch *stretch)
{
	const struct decode_request *request = &pass->request;
	const struct transfer *transfers = chunk->transfers.at + stretch->first;
	struct transfer_range selected = select_transfers(
		request->selection, stretch->thread, chunk->place.stream->cpu, transfers, stretch->count);
	if (request->tally) {
		struct tally *tally = &pass->decoder->benches[bench].tally;
		tally_transfers(tally, &pass->decoder->catalog->programs->functions,
				transfers + selected.first, selected.end - selected.first);
		tally_edges(tally, request->selection, transfers, stretch->count, selected);
	}
	if (!request->legs)
		return;

	const struct leg *legs = chunk->legs.at + stretch->first_leg;
	size_t before = selected.first ? count_while(i, stretch->leg_count,
						     legs[i].transfer_count < stretch->first + selected.first)
				       : 0;
	size_t end = selected.end == stretch->count
			     ? stretch->leg_count
			     : count_while(i, stretch->leg_count,
					   legs[i].transfer_count < stretch->first + selected.end);
	stretch->first_leg += before;
	stretch->leg_count = end - MIN(before, end);
	for (size_t i = 0; request->legs->probe_period && i < stretch->count; i++)
		if (transfers[i].kind == TRANSFER_PROBE &&
		    transfers[i].address - stretch->first_leg >= stretch->leg_count)
			chunk->transfers.at[stretch->first + i].kind = TRANSFER_NONE;
	if (stretch->leg_count)
		request->legs->count(request->legs->context, bench, stretch->thread, legs + before,
				     stretch->leg_count);
}

static void walk(void *context, size_t slot, size_t bench_index)
{
	struct pass *pass = context;
	struct decoder *decoder = pass->decoder;
	struct decoder_bench *bench = &decoder->benches[bench_index];
	struct chunk *chunk = &pass->slots[slot]->chunk;
	if (pass->is_stopped)
		return;
	if (!bench->finder)
		bench->finder = finder_new(&decoder->graph);
	chunk->leg_sink = pass->request.legs;
	walk_chunk(chunk, bench->finder, &bench->bytes);
	if (chunk->place.recording->trace.has_time)
		vector_each (stretch, &chunk->stretches)
			count_stretch(pass, bench_index, chunk, stretch);
}

/* Without timing packets each chunk counts from zero, so a thread's stretches are laid end to end. */
static void continue_thread_time(struct pass *pass, const struct stretch *stretch, struct transfer *transfers)
{
	struct map_entry *elapsed = map_put(&pass->elapsed_by_thread, stretch->thread->index, 0);
	uint64_t shift = MAX(elapsed->value, 1) - transfers[0].time;
	for (size_t i = 0; i < stretch->count; i++)
		transfers[i].time += shift;
	elapsed->value = transfers[stretch->count - 1].time;
}

static void queue_next_stretch(struct pass *pass, struct entry *entry, uint64_t number)
{
	if (entry->merged_stretches < entry->chunk.stretches.count)
		heap_push(&pass->waiting,
			  (struct heap_item){entry->chunk.stretches.at[entry->merged_stretches].time, number,
					     entry});
	else
		vector_push(&pass->spare, entry);
}

static void deliver(struct pass *pass, const struct stretch *stretch, const struct transfer *transfers,
		    size_t count)
{
	if (!pass->sink.take(pass->sink.context, stretch->thread, transfers, count))
		pass->is_stopped = true;
}

static void warn_of_fault(struct pass *pass, struct fault *fault)
{
	enum { MOST_EXPLAINED = 10 };
	uint64_t most = pass->decoder->graph.options.explains_faults ? MOST_EXPLAINED : 1;
	if (fault->block && pass->request.tally && pass->fault_count++ < most)
		warn(pass->decoder->catalog->warnings, "decode_error", "%s",
		     buffer_text(&fault->description));
}

static void merge_until(struct pass *pass, uint64_t horizon)
{
	static const struct transfer hole = {.kind = TRANSFER_HOLE};
	while (pass->waiting.count && pass->waiting.at[0].key <= horizon && !pass->is_stopped) {
		struct heap_item next = heap_pop(&pass->waiting);
		struct entry *entry = next.pointer;
		struct stretch *stretch = &entry->chunk.stretches.at[entry->merged_stretches++];
		struct transfer *transfers = entry->chunk.transfers.at + stretch->first;
		const struct leg_sink *legs = pass->request.legs;
		if (!entry->chunk.place.recording->trace.has_time) {
			continue_thread_time(pass, stretch, transfers);
			count_stretch(pass, pass->decoder->crew->size, &entry->chunk, stretch);
		}
		if (legs && stretch->leg_count)
			legs->join(legs->context, stretch->thread, entry->chunk.legs.at + stretch->first_leg,
				   stretch->leg_count);
		if (hole_precedes(&pass->holes, &entry->chunk, stretch))
			deliver(pass, stretch, &hole, 1);
		deliver(pass, stretch, transfers, stretch->count);
		if (hole_follows(&entry->chunk, stretch))
			deliver(pass, stretch, &hole, 1);
		queue_next_stretch(pass, entry, next.tie_break);
	}
}

static void merge(void *context, size_t slot)
{
	struct pass *pass = context;
	struct entry *entry = pass->slots[slot];
	if (error_is_set(&entry->chunk.error)) {
		error_set(&pass->error, "%s", entry->chunk.error.message);
		pass->is_stopped = true;
	}
	if (pass->is_stopped)
		return;
	warn_of_fault(pass, &entry->chunk.fault);
	entry->merged_stretches = 0;
	queue_next_stretch(pass, entry, pass->entry_count++);
	merge_until(pass, entry->chunk.place.horizon);
	pass->slots[slot] = pass->spare.count ? pass->spare.at[--pass->spare.count] : NULL;
}

static void free_entry(struct entry *entry)
{
	if (!entry)
		return;
	vector_free(&entry->chunk.transfers);
	vector_free(&entry->chunk.stretches);
	vector_free(&entry->chunk.legs);
	buffer_free(&entry->chunk.fault.description);
	free(entry);
}

static void free_pass(struct pass *pass)
{
	for (size_t slot = 0; slot < pass->conveyor.slot_count; slot++)
		free_entry(pass->slots[slot]);
	vector_each (item, &pass->waiting)
		free_entry(item->pointer);
	vector_each (entry, &pass->spare)
		free_entry(*entry);
	free(pass->slots);
	vector_free(&pass->waiting);
	vector_free(&pass->spare);
	map_free(&pass->elapsed_by_thread);
	vector_free(&pass->holes.turns_by_thread);
}

static void load_chunks(struct pass *pass, struct planner *planner, const struct progress *progress,
			struct error *error)
{
	/* Some chunks past the selection are decoded too, for the stacks to look ahead in. */
	enum { CHUNKS_PAST_SELECTION = 32 };
	uint64_t until = pass->request.selection ? pass->request.selection->to : UINT64_MAX, chunks_past = 0;
	for (struct chunk_place place; !pass->is_stopped && planner_next(planner, &place, error);) {
		if (place.time > until && ++chunks_past > CHUNKS_PAST_SELECTION)
			return;
		struct entry **entry = &pass->slots[conveyor_next_slot(&pass->conveyor)];
		if (!*entry)
			*entry = NEW(struct entry);
		(*entry)->chunk.place = place;
		conveyor_load(&pass->conveyor);
		progress_report(progress, planner->dealt_size, planner->total_size);
	}
}

bool decoder_run(struct decoder *decoder, struct transfer_sink sink, struct decode_request request,
		 const struct progress *progress, struct error *error)
{
	size_t slot_count = 3 * decoder->crew->size - 2;
	struct pass pass = {.decoder = decoder, .sink = sink, .request = request};
	pass.slots = allocate_zeroed(slot_count, sizeof(struct entry *));
	conveyor_init(&pass.conveyor, decoder->crew, slot_count, (struct conveyor_steps){walk, merge, &pass});

	struct planner planner;
	if (planner_init(&planner, decoder->catalog, decoder->chunk_size, error))
		load_chunks(&pass, &planner, progress, error);
	planner_deinit(&planner);
	conveyor_deinit(&pass.conveyor);
	if (error_is_set(&pass.error))
		error_set(error, "%s", pass.error.message);
	free_pass(&pass);

	for (size_t i = 0; request.tally && i <= decoder->crew->size; i++) {
		tally_add(request.tally, &decoder->benches[i].tally);
		tally_free(&decoder->benches[i].tally);
		decoder->benches[i].tally = (struct tally){0};
	}
	return !error_is_set(error);
}
