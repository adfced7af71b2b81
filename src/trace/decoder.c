#include "trace/decoder.h"

#include "trace/code_ranges.h"
#include "trace/merge.h"
#include "trace/packet_decoder.h"
#include "trace/planner.h"

/* What one thread needs to decode chunks. */
struct decoder_worker {
	struct block_cache *cache;
	struct buffer bytes;
	struct stats stats;
};

struct decoder_pass {
	struct decoder *decoder;
	struct decode_request request;
	struct ordered_queue queue;
	struct chunk **slots;
	_Atomic size_t usual_count; /* of the transfers in a chunk, lately */
	struct merge merge;
	uint64_t mismatch_count;
	struct error error;
};

/* Each stream can have a chunk waiting for the others to catch up. With many streams, as on a large server,
 * those would be most of the memory, so they are made short, and packed. */
static bool has_many_streams(const struct recording_set *set)
{
	enum { MANY = 8 };
	size_t count = 0;
	vector_each (recording, &set->recordings)
		count += (*recording)->streams.count;
	return count > MANY;
}

void decoder_init(struct decoder *decoder, const struct recording_set *set, struct thread_pool *pool,
		  struct decode_options options)
{
	*decoder = (struct decoder){.set = set, .pool = pool, .packs_chunks = has_many_streams(set)};
	decoder->chunk_size = decoder->packs_chunks ? SHORT_CHUNK_SIZE : USUAL_CHUNK_SIZE;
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
	if (planner_init(&planner, set, USUAL_CHUNK_SIZE, 0, error) && planner.by_time.count)
		*time = MIN(*time, planner.by_time.at[0].key);
	planner_deinit(&planner);
	return !error_is_set(error);
}

static bool will_wait(const struct chunk *chunk)
{
	return chunk->segments.count && vector_last(&chunk->segments).time > chunk->place.watermark;
}

/* Where the trace has no time, the counting is left to the merge. */
static void finish_timed_chunk(const struct decoder_pass *pass, struct chunk *chunk, size_t worker)
{
	if (pass->request.selection && pass->request.selection->comms.count)
		segments_split_at_renames(chunk);
	vector_each (segment, &chunk->segments)
		segment_count_selected(chunk, segment, &pass->request, &pass->decoder->workers[worker].stats,
				       worker);
	if (pass->decoder->packs_chunks && will_wait(chunk))
		chunk_pack(chunk);
}

/* For the chunks that are being decoded, or wait for earlier ones. Where chunks are packed, memory is short.
 */
static size_t most_transfers_at_once(const struct decoder *decoder)
{
	return decoder->packs_chunks ? 1 << 19 : 1 << 20;
}

/* Not if the merge will change its transfers, or can keep up with the few such chunks that fit at once. */
static bool is_worth_preparing(const struct decoder *decoder, const struct chunk *chunk)
{
	return chunk->place.recording->trace.has_time && !chunk->packed.at &&
	       chunk->transfers.count < most_transfers_at_once(decoder) / LARGE_POOL;
}

static void decode(void *context, size_t slot, size_t worker_index)
{
	struct decoder_pass *pass = context;
	struct decoder *decoder = pass->decoder;
	struct decoder_worker *worker = &decoder->workers[worker_index];
	struct chunk *chunk = pass->slots[slot];
	if (pass->merge.is_stopped)
		return;
	if (!worker->cache)
		worker->cache = block_cache_new(&decoder->graph);
	chunk->wants_ranges = pass->request.ranges || pass->request.relay.wants_ranges;
	packet_decoder_for(chunk->place.recording)->decode(chunk, worker->cache, &worker->bytes);
	if (decoder->graph.options.reports_code && !decoder->graph.options.counts_code)
		code_ranges_finish(chunk, worker->cache);
	if (chunk->place.recording->trace.has_time)
		finish_timed_chunk(pass, chunk, worker_index);
	chunk->is_prepared = pass->request.relay.prepare && is_worth_preparing(decoder, chunk);
	if (chunk->is_prepared)
		pass->request.relay.prepare(chunk);
}

static void warn_of_mismatch(struct decoder_pass *pass, struct mismatch *mismatch)
{
	enum { MOST_EXPLAINED = 10 };
	uint64_t most = pass->decoder->graph.options.is_verbose ? MOST_EXPLAINED : 1;
	if (mismatch->block && pass->request.stats && pass->mismatch_count++ < most)
		warnings_add(pass->decoder->set->warnings, "decode_error", "%s",
			     buffer_text(&mismatch->description));
}

static void merge(void *context, size_t slot)
{
	struct decoder_pass *pass = context;
	struct chunk *chunk = pass->slots[slot];
	if (error_is_set(&chunk->error)) {
		error_set(&pass->error, "%s", chunk->error.message);
		pass->merge.is_stopped = true;
	}
	if (pass->merge.is_stopped)
		return;
	warn_of_mismatch(pass, &chunk->mismatch);
	pass->usual_count = (3 * pass->usual_count + chunk->transfers.count) / 4;
	if (chunk->packed.at)
		chunk_free(merge_add(&pass->merge, chunk_take_packed(chunk)));
	else
		pass->slots[slot] = merge_add(&pass->merge, chunk);
}

static void free_pass(struct decoder_pass *pass)
{
	for (size_t slot = 0; slot < pass->queue.slot_count; slot++)
		chunk_free(pass->slots[slot]);
	free(pass->slots);
	merge_free(&pass->merge);
}

/* Where only some slots may be in use, their chunks move along, so that no more of them hold memory. */
static struct chunk *next_chunk(struct decoder_pass *pass)
{
	enum { FEWEST_AT_ONCE = 4 };
	size_t slot_count = pass->queue.slot_count;
	size_t fitting = most_transfers_at_once(pass->decoder) / (pass->usual_count + 1);
	size_t at_once = MIN(MAX(fitting, FEWEST_AT_ONCE), slot_count);
	ordered_queue_drain(&pass->queue, at_once - 1);
	size_t slot = ordered_queue_next_slot(&pass->queue);
	struct chunk **next = &pass->slots[slot],
		     **spent = &pass->slots[(slot + slot_count - at_once) % slot_count];
	if (*spent && spent != next) {
		chunk_free(*next);
		*next = *spent;
		*spent = NULL;
	}
	return *next ? *next : (*next = NEW(struct chunk));
}

static void load_chunks(struct decoder_pass *pass, struct planner *planner, const struct progress *progress,
			struct error *error)
{
	/* Some chunks past the selection are decoded too, for the stacks to look ahead in. */
	enum { CHUNKS_PAST_SELECTION = 32 };
	uint64_t until = pass->request.selection ? pass->request.selection->to : UINT64_MAX, chunks_past = 0;
	for (struct chunk_place place; !pass->merge.is_stopped && planner_next(planner, &place, error);) {
		if (place.time > until && ++chunks_past > CHUNKS_PAST_SELECTION)
			return;
		next_chunk(pass)->place = place;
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
	struct decoder_pass pass = {
		.decoder = decoder, .request = request, .usual_count = most_transfers_at_once(decoder)};
	size_t last = decoder->pool->size;
	pass.merge = (struct merge){sink, &pass.request, &decoder->workers[last].stats, last};
	pass.slots = allocate_zeroed(slot_count, sizeof(struct chunk *));
	ordered_queue_init(&pass.queue, decoder->pool, slot_count,
			   (struct ordered_queue_steps){decode, merge, &pass});

	struct planner planner;
	if (planner_init(&planner, decoder->set, decoder->chunk_size, request.tail_size, error))
		load_chunks(&pass, &planner, progress, error);
	planner_deinit(&planner);
	ordered_queue_deinit(&pass.queue);
	if (error_is_set(&pass.error))
		error_set(error, "%s", pass.error.message);
	free_pass(&pass);

	for (size_t i = 0; i < last; i++)
		if (decoder->workers[i].cache)
			block_counter_take(&decoder->workers[i].cache->counter, request.code_counts);
	for (size_t i = 0; request.stats && i <= last; i++) {
		stats_add(request.stats, &decoder->workers[i].stats);
		stats_free(&decoder->workers[i].stats);
		decoder->workers[i].stats = (struct stats){0};
	}
	return !error_is_set(error);
}
