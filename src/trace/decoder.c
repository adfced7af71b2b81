#include "trace/decoder.h"

#include "trace/holes.h"
#include "trace/packet_decoder.h"
#include "trace/planner.h"

/* What one thread needs to decode chunks. */
struct decoder_worker {
	struct block_cache *cache;
	struct buffer bytes;
	struct stats stats;
};

/* A chunk on its way through the merge. */
struct entry {
	struct chunk chunk;
	size_t merged_segments;
};

struct decoder_pass {
	struct decoder *decoder;
	struct transfer_sink sink;
	struct decode_request request;
	struct ordered_queue queue;
	struct entry **slots;
	_Atomic bool is_stopped;

	/* The merge's own, which only one thread at a time touches. */
	struct heap waiting; /* entries, by the time of their next segment */
	VECTOR(struct entry *) spare;
	uint64_t entry_count, mismatch_count;
	struct holes holes;
	struct map elapsed_by_thread; /* where the trace has no time */
	struct error error;
};

void decoder_init(struct decoder *decoder, const struct recording_set *set, struct thread_pool *pool,
		  struct decode_options options)
{
	*decoder = (struct decoder){.set = set, .pool = pool, .chunk_size = USUAL_CHUNK_SIZE};
	graph_init(&decoder->graph, set, options);
	decoder->workers =
		allocate_zeroed(pool->size + 1, sizeof *decoder->workers); /* the last is the merge's */
}

void decoder_deinit(struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->pool->size; i++) {
		block_cache_free(decoder->workers[i].cache);
		buffer_free(&decoder->workers[i].bytes);
	}
	free(decoder->workers);
	graph_deinit(&decoder->graph);
}

bool decoder_find_start(const struct recording_set *set, uint64_t *time, struct error *error)
{
	struct planner planner;
	if (planner_init(&planner, set, USUAL_CHUNK_SIZE, error) && planner.by_time.count)
		*time = MIN(*time, planner.by_time.at[0].key);
	planner_deinit(&planner);
	return !error_is_set(error);
}

/* Counts what is selected of the segment, and leaves it only the branch ranges that are. */
static void count_segment(struct decoder_pass *pass, size_t worker, struct chunk *chunk,
			  struct segment *segment)
{
	const struct decode_request *request = &pass->request;
	const struct transfer *transfers = chunk->transfers.at + segment->first;
	struct transfer_range selected = select_transfers(
		request->selection, segment->thread, chunk->place.stream->cpu, transfers, segment->count);
	if (request->stats) {
		struct stats *stats = &pass->decoder->workers[worker].stats;
		stats_count_transfers(stats, &pass->decoder->set->programs->functions,
				      transfers + selected.first, selected.end - selected.first);
		stats_count_edges(stats, request->selection, transfers, segment->count, selected);
	}
	if (!request->ranges)
		return;

	const struct branch_range *ranges = chunk->ranges.at + segment->first_range;
	size_t before = selected.first
				? count_while(i, segment->range_count,
					      ranges[i].transfer_count < segment->first + selected.first)
				: 0;
	size_t end = selected.end == segment->count
			     ? segment->range_count
			     : count_while(i, segment->range_count,
					   ranges[i].transfer_count < segment->first + selected.end);
	segment->first_range += before;
	segment->range_count = end - MIN(before, end);
	for (size_t i = 0; request->ranges->probe_period && i < segment->count; i++)
		if (transfers[i].kind == TRANSFER_PROBE &&
		    transfers[i].address - segment->first_range >= segment->range_count)
			chunk->transfers.at[segment->first + i].kind = TRANSFER_NONE;
	if (segment->range_count)
		request->ranges->count(request->ranges->context, worker, segment->thread, ranges + before,
				       segment->range_count);
}

/* Cuts off what follows the thread's first change of name, which is nothing if there is none. */
static struct segment cut_at_rename(const struct chunk *chunk, struct segment *segment)
{
	const struct transfer *transfers = chunk->transfers.at + segment->first;
	struct segment rest = *segment;
	segment->count = transfers_before_rename(segment->thread, transfers, segment->count);
	rest.first += segment->count;
	rest.count -= segment->count;
	if (!rest.count)
		return rest;
	segment->range_count =
		count_while(i, segment->range_count,
			    chunk->ranges.at[segment->first_range + i].transfer_count < rest.first);
	rest.first_range += segment->range_count;
	rest.range_count -= segment->range_count;
	rest.time = transfers[segment->count].time;
	return rest;
}

/* So that --comm can take or leave each segment whole. */
static void split_at_renames(struct chunk *chunk)
{
	__typeof__(chunk->segments) whole = chunk->segments;
	chunk->segments = (__typeof__(whole)){0};
	vector_each (segment, &whole) {
		for (struct segment part = *segment; part.count;) {
			struct segment rest = cut_at_rename(chunk, &part);
			vector_push(&chunk->segments, part);
			part = rest;
		}
	}
	vector_free(&whole);
}

static void decode(void *context, size_t slot, size_t worker_index)
{
	struct decoder_pass *pass = context;
	struct decoder *decoder = pass->decoder;
	struct decoder_worker *worker = &decoder->workers[worker_index];
	struct chunk *chunk = &pass->slots[slot]->chunk;
	if (pass->is_stopped)
		return;
	if (!worker->cache)
		worker->cache = block_cache_new(&decoder->graph);
	chunk->range_sink = pass->request.ranges;
	packet_decoder_for(chunk->place.recording)->decode(chunk, worker->cache, &worker->bytes);
	if (!chunk->place.recording->trace.has_time)
		return;
	if (pass->request.selection && pass->request.selection->comms.count)
		split_at_renames(chunk);
	vector_each (segment, &chunk->segments)
		count_segment(pass, worker_index, chunk, segment);
}

/* Without timing packets each chunk counts from zero, so a thread's segments are laid end to end. */
static void continue_thread_time(struct decoder_pass *pass, const struct segment *segment,
				 struct transfer *transfers)
{
	struct map_entry *elapsed = map_put(&pass->elapsed_by_thread, segment->thread->index, 0);
	uint64_t shift = MAX(elapsed->value, 1) - transfers[0].time;
	for (size_t i = 0; i < segment->count; i++)
		transfers[i].time += shift;
	elapsed->value = transfers[segment->count - 1].time;
}

static void queue_next_segment(struct decoder_pass *pass, struct entry *entry, uint64_t number)
{
	if (entry->merged_segments < entry->chunk.segments.count)
		heap_push(&pass->waiting,
			  (struct heap_item){entry->chunk.segments.at[entry->merged_segments].time, number,
					     entry});
	else
		vector_push(&pass->spare, entry);
}

static void deliver(struct decoder_pass *pass, const struct segment *segment,
		    const struct transfer *transfers, size_t count)
{
	if (!pass->sink.take(pass->sink.context, segment->thread, transfers, count))
		pass->is_stopped = true;
}

static void warn_of_mismatch(struct decoder_pass *pass, struct mismatch *mismatch)
{
	enum { MOST_EXPLAINED = 10 };
	uint64_t most = pass->decoder->graph.options.is_verbose ? MOST_EXPLAINED : 1;
	if (mismatch->block && pass->request.stats && pass->mismatch_count++ < most)
		warnings_add(pass->decoder->set->warnings, "decode_error", "%s",
			     buffer_text(&mismatch->description));
}

static void merge_until(struct decoder_pass *pass, uint64_t watermark)
{
	static const struct transfer hole = {.kind = TRANSFER_HOLE};
	while (pass->waiting.count && pass->waiting.at[0].key <= watermark && !pass->is_stopped) {
		struct heap_item next = heap_pop(&pass->waiting);
		struct entry *entry = next.pointer;
		struct segment *segment = &entry->chunk.segments.at[entry->merged_segments++];
		struct transfer *transfers = entry->chunk.transfers.at + segment->first;
		const struct range_sink *ranges = pass->request.ranges;
		if (!entry->chunk.place.recording->trace.has_time) {
			continue_thread_time(pass, segment, transfers);
			count_segment(pass, pass->decoder->pool->size, &entry->chunk, segment);
		}
		if (ranges && segment->range_count)
			ranges->join(ranges->context, segment->thread,
				     entry->chunk.ranges.at + segment->first_range, segment->range_count);
		if (hole_precedes(&pass->holes, &entry->chunk, segment))
			deliver(pass, segment, &hole, 1);
		deliver(pass, segment, transfers, segment->count);
		if (hole_follows(&entry->chunk, segment))
			deliver(pass, segment, &hole, 1);
		queue_next_segment(pass, entry, next.tie_break);
	}
}

static void merge(void *context, size_t slot)
{
	struct decoder_pass *pass = context;
	struct entry *entry = pass->slots[slot];
	if (error_is_set(&entry->chunk.error)) {
		error_set(&pass->error, "%s", entry->chunk.error.message);
		pass->is_stopped = true;
	}
	if (pass->is_stopped)
		return;
	warn_of_mismatch(pass, &entry->chunk.mismatch);
	entry->merged_segments = 0;
	queue_next_segment(pass, entry, pass->entry_count++);
	merge_until(pass, entry->chunk.place.watermark);
	pass->slots[slot] = pass->spare.count ? pass->spare.at[--pass->spare.count] : NULL;
}

static void free_entry(struct entry *entry)
{
	if (!entry)
		return;
	vector_free(&entry->chunk.transfers);
	vector_free(&entry->chunk.segments);
	vector_free(&entry->chunk.ranges);
	buffer_free(&entry->chunk.mismatch.description);
	free(entry);
}

static void free_pass(struct decoder_pass *pass)
{
	for (size_t slot = 0; slot < pass->queue.slot_count; slot++)
		free_entry(pass->slots[slot]);
	vector_each (item, &pass->waiting)
		free_entry(item->pointer);
	vector_each (entry, &pass->spare)
		free_entry(*entry);
	free(pass->slots);
	vector_free(&pass->waiting);
	vector_free(&pass->spare);
	map_free(&pass->elapsed_by_thread);
	vector_free(&pass->holes.intervals_by_thread);
}

static void load_chunks(struct decoder_pass *pass, struct planner *planner, const struct progress *progress,
			struct error *error)
{
	/* Some chunks past the selection are decoded too, for the stacks to look ahead in. */
	enum { CHUNKS_PAST_SELECTION = 32 };
	uint64_t until = pass->request.selection ? pass->request.selection->to : UINT64_MAX, chunks_past = 0;
	for (struct chunk_place place; !pass->is_stopped && planner_next(planner, &place, error);) {
		if (place.time > until && ++chunks_past > CHUNKS_PAST_SELECTION)
			return;
		struct entry **entry = &pass->slots[ordered_queue_next_slot(&pass->queue)];
		if (!*entry)
			*entry = NEW(struct entry);
		(*entry)->chunk.place = place;
		ordered_queue_submit(&pass->queue);
		progress_report(progress, planner->dealt_size, planner->total_size);
	}
}

bool decoder_run(struct decoder *decoder, struct transfer_sink sink, struct decode_request request,
		 const struct progress *progress, struct error *error)
{
	if (!packet_decoders_require(decoder->set, error))
		return false;
	size_t slot_count = 3 * decoder->pool->size - 2;
	struct decoder_pass pass = {.decoder = decoder, .sink = sink, .request = request};
	pass.slots = allocate_zeroed(slot_count, sizeof(struct entry *));
	ordered_queue_init(&pass.queue, decoder->pool, slot_count,
			   (struct ordered_queue_steps){decode, merge, &pass});

	struct planner planner;
	if (planner_init(&planner, decoder->set, decoder->chunk_size, error))
		load_chunks(&pass, &planner, progress, error);
	planner_deinit(&planner);
	ordered_queue_deinit(&pass.queue);
	if (error_is_set(&pass.error))
		error_set(error, "%s", pass.error.message);
	free_pass(&pass);

	for (size_t i = 0; request.stats && i <= decoder->pool->size; i++) {
		stats_add(request.stats, &decoder->workers[i].stats);
		stats_free(&decoder->workers[i].stats);
		decoder->workers[i].stats = (struct stats){0};
	}
	return !error_is_set(error);
}
