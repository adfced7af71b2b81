#include "trace/graph.h"

#include "recording/transfer.h"
#include "symbols/dwarf/inlines.h"

void graph_init(struct graph *graph, const struct recording_set *set, struct decode_options options)
{
	*graph = (struct graph){
		.options = options,
		.sites = patched_sites_find(set),
		.nowhere = {.kind = BLOCK_NOWHERE, .function = FUNCTION_UNKNOWN},
		.unmapped = {.kind = BLOCK_UNDECODABLE,
			     .function = FUNCTION_UNKNOWN,
			     .arrival = TO_NO_BOUNDS},
	};
	/* Threads meet the same new code at about the same time, and a block is made sooner than one wakes.
	 */
	for (size_t i = 0; i < GRAPH_SHARDS; i++)
		graph->shards[i].lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void graph_deinit(struct graph *graph)
{
	patched_sites_free(&graph->sites);
	for (size_t i = 0; i < GRAPH_SHARDS; i++) {
		map_free(&graph->shards[i].blocks);
		pthread_mutex_destroy(&graph->shards[i].lock);
	}
}

struct block_cache *block_cache_new(struct graph *graph)
{
	struct block_cache *cache = NEW(struct block_cache);
	cache->graph = graph;
	if (graph->options.reports_code)
		code_table_grow(&cache->code);
	block_cache_set_view(cache, cache->view);
	return cache;
}

void block_cache_free(struct block_cache *cache)
{
	if (!cache)
		return;
	instruction_decoder_free(&cache->decoder);
	arena_free(&cache->blocks);
	map_free(&cache->view_numbers);
	code_table_free(&cache->code);
	block_counter_free(&cache->counter);
	map_free(&cache->beginnings);
	free(cache);
}

void block_cache_set_view(struct block_cache *cache, struct code_view view)
{
	if (view.patch_time != cache->view.patch_time) /* which is rare, so all that is cached may go */
		map_clear(&cache->view_numbers);
	struct map_entry *entry = map_put(&cache->view_numbers, space_view_key(view.user),
					  space_view_key(view.kernel) * ARCHITECTURES + view.architecture);
	if (!entry->value)
		entry->value = ++cache->view_count;
	cache->view = view;
	cache->view_number = entry->value;
}

static bool is_patched(struct block_place place)
{
	return place.end == place.address;
}

static struct block *allocate_block(struct block_cache *cache, size_t detail_size)
{
	size_t before = cache->graph->options.counts_code ? offsetof(struct counted_block, block) : 0;
	return (void *)((char *)arena_allocate(&cache->blocks, before + sizeof(struct block) + detail_size) +
			before);
}

static void make_countable(struct block_cache *cache, struct block *block)
{
	struct counted_block *counted = (struct counted_block *)counted_block_of(block);
	counted->range = code_range_new(&cache->code.ranges, block, block->instructions);
	counted->number = cache->graph->counted_blocks++;
}

const struct block *block_cache_beginning(struct block_cache *cache, const struct block *whole,
					  unsigned count)
{
	struct map_entry *entry = map_put(&cache->beginnings, (uintptr_t)whole, count);
	if (!entry->pointer) {
		struct block *block = entry->pointer = allocate_block(cache, sizeof(struct block_detail));
		*block = (struct block){.address = whole->address,
					.function = whole->function,
					.instructions = (uint16_t)count,
					.arrival = whole->arrival,
					.architecture = whole->architecture};
		((struct block_detail *)(block + 1))->code = block_detail(whole)->code;
		make_countable(cache, block);
	}
	return entry->pointer;
}

static struct block *make_block_with_detail(struct block_cache *cache, struct block_place place)
{
	const struct decode_options *options = &cache->graph->options;
	struct cursor code = place.code;
	if (is_patched(place)) { /* its bytes are a copy, which does not last */
		size_t size = cursor_left(&code);
		code = cursor_over(memcpy(arena_allocate(&cache->blocks, PATCHED_CODE_SIZE), code.at, size),
				   size, false);
	}
	struct inlined_chain chain;
	chain.count = 0;
	if (options->shows_inlined) {
		program_inlined(place.program, place.address, &chain);
		place.end = MIN(place.end, chain.valid_until);
	}
	struct block *block =
		allocate_block(cache, sizeof(struct block_detail) + (chain.count + 1) * sizeof(function_id));
	block_decode(block, &cache->decoder, options, place);
	struct block_detail *detail = (struct block_detail *)(block + 1);
	if (is_patched(place) &&
	    block->kind == BLOCK_CONDITIONAL) /* no range goes on into it, or out of it */
		block->kind = BLOCK_CONDITIONAL_OUT;
	detail->code = code;
	detail->follows_inlined =
		options->shows_inlined && !chain.is_always_empty && !(block->arrival & TO_STUB);
	memcpy(detail->inlined, chain.functions, chain.count * sizeof(function_id));
	if (options->counts_code)
		make_countable(cache, block);
	return block;
}

static struct block *make_block(struct block_cache *cache, struct block_place place)
{
	const struct decode_options *options = &cache->graph->options;
	if (options->shows_inlined || options->reports_code)
		return make_block_with_detail(cache, place);
	struct block *block = arena_allocate(&cache->blocks, sizeof *block);
	block_decode(block, &cache->decoder, options, place);
	return block;
}

/* `version` tells apart the contents of a patched place. */
static struct block *block_at(struct block_cache *cache, struct block_place place, uint64_t version)
{
	/* Neighbours share a shard, which keeps its map in the cache while a new function is decoded. */
	struct graph_shard *shard = &cache->graph->shards[(place.address >> 12) % GRAPH_SHARDS];
	pthread_mutex_lock(&shard->lock);
	struct map_entry *entry = map_put(
		&shard->blocks, place.address,
		version << 32 | ((uint64_t)place.program->index * ARCHITECTURES + place.architecture));
	if (!entry->pointer)
		entry->pointer = make_block(cache, place);
	struct block *block = entry->pointer;
	pthread_mutex_unlock(&shard->lock);
	return block;
}

static struct block_place place_at(const struct block_cache *cache, struct program *program, uint64_t address,
				   enum architecture architecture)
{
	return (struct block_place){program, address, architecture, program_bytes(program, address),
				    patched_sites_next(&cache->graph->sites, program, address)};
}

struct block *block_cache_look_up(struct block_cache *cache, uint64_t address)
{
	const struct code_view *view = &cache->view;
	const struct mapping *mapping = space_view_find(view->user, address);
	if (!mapping)
		mapping = space_view_find(view->kernel, address);
	if (!mapping)
		return &cache->graph->unmapped;
	struct block_place place = place_at(cache, mapping->program,
					    mapping_program_address(mapping, address), view->architecture);
	if (!is_patched(place) || !view->patches)
		return block_at(cache, place, 0);

	struct patched_code patched = code_at_time(view->patches, mapping, address, view->patch_time);
	place.time = view->patch_time;
	place.code = cursor_over(patched.bytes, patched.size, false);
	return block_at(cache, place, 1 + hash_pair(patched.version, view->kernel.space->index) % UINT32_MAX);
}

struct block *block_cache_link(struct block_cache *cache, struct block *block, size_t way)
{
	struct block_place place =
		place_at(cache, block->program, block_successor(block, way), block->architecture);
	if (!cursor_left(&place.code) || is_patched(place))
		return NULL;
	struct block *next = block_at(cache, place, 0);
	block->next[way] = next;
	return next;
}
