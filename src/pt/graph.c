#include "pt/graph.h"

#include "image/inlines.h"
#include "recording/transfer.h"

void graph_init(struct graph *graph, const struct catalog *catalog, struct decode_options options)
{
	*graph = (struct graph){
		.options = options,
		.sites = patched_sites_find(catalog),
		.nowhere = {.kind = BLOCK_NOWHERE, .function = FUNCTION_UNKNOWN},
		.unmapped = {.kind = BLOCK_UNDECODABLE,
			     .function = FUNCTION_UNKNOWN,
			     .arrival = TO_SHAPELESS},
	};
	for (size_t i = 0; i < GRAPH_SHARDS; i++)
		pthread_mutex_init(&graph->shards[i].lock, NULL);
}

void graph_deinit(struct graph *graph)
{
	patched_sites_free(&graph->sites);
	for (size_t i = 0; i < GRAPH_SHARDS; i++) {
		map_free(&graph->shards[i].blocks);
		pthread_mutex_destroy(&graph->shards[i].lock);
	}
}

struct finder *finder_new(struct graph *graph)
{
	struct finder *finder = NEW(struct finder);
	finder->graph = graph;
	instruction_decoder_init(&finder->decoder);
	finder_set_view(finder, finder->view);
	return finder;
}

void finder_free(struct finder *finder)
{
	if (!finder)
		return;
	instruction_decoder_deinit(&finder->decoder);
	arena_free(&finder->blocks);
	map_free(&finder->view_numbers);
	free(finder);
}

void finder_set_view(struct finder *finder, struct code_view view)
{
	if (view.patch_time != finder->view.patch_time) /* which is rare, so all that is cached may go */
		map_clear(&finder->view_numbers);
	struct map_entry *entry = map_put(&finder->view_numbers, space_view_key(view.user),
					  space_view_key(view.kernel) * CODE_MODES + view.mode);
	if (!entry->value)
		entry->value = ++finder->view_count;
	finder->view = view;
	finder->view_number = entry->value;
}

static struct block *make_block(struct finder *finder, struct block_place place)
{
	const struct decode_options *options = &finder->graph->options;
	struct inlined_chain chain;
	size_t size = sizeof(struct block);
	if (options->shows_inlined) {
		program_inlined(place.program, place.address, &chain);
		place.end = MIN(place.end, chain.valid_until);
		size += (chain.count + 1) * sizeof(function_id);
	}
	struct block *block = arena_allocate(&finder->blocks, size);
	block_decode(block, &finder->decoder, options, place);
	if (options->shows_inlined)
		memcpy(block + 1, chain.functions, chain.count * sizeof(function_id));
	return block;
}

/* `version` tells apart the contents of a patched place. */
static struct block *block_at(struct finder *finder, struct block_place place, uint64_t version)
{
	/* Neighbours share a shard, which keeps its map in the cache while a new function is decoded. */
	struct graph_shard *shard = &finder->graph->shards[(place.address >> 12) % GRAPH_SHARDS];
	pthread_mutex_lock(&shard->lock);
	struct map_entry *entry =
		map_put(&shard->blocks, place.address,
			version << 32 | ((uint64_t)place.program->index * CODE_MODES + place.mode));
	if (!entry->pointer)
		entry->pointer = make_block(finder, place);
	struct block *block = entry->pointer;
	pthread_mutex_unlock(&shard->lock);
	return block;
}

static struct block_place place_at(const struct finder *finder, struct program *program, uint64_t address,
				   enum code_mode mode)
{
	return (struct block_place){program, address, mode, program_bytes(program, address),
				    patched_sites_next(&finder->graph->sites, program, address)};
}

struct block *finder_look_up(struct finder *finder, uint64_t address)
{
	const struct code_view *view = &finder->view;
	const struct mapping *mapping = space_view_find(view->user, address);
	if (!mapping)
		mapping = space_view_find(view->kernel, address);
	if (!mapping)
		return &finder->graph->unmapped;
	struct block_place place =
		place_at(finder, mapping->program, mapping_program_address(mapping, address), view->mode);
	if (place.end > place.address || !view->patches)
		return block_at(finder, place, 0);

	struct patched_code patched = code_at_time(view->patches, mapping, address, view->patch_time);
	place.time = view->patch_time;
	place.code = cursor_over(patched.bytes, patched.size, false);
	return block_at(finder, place,
			1 + hash_pair(patched.version, view->kernel.space->index) % UINT32_MAX);
}

struct block *finder_link(struct finder *finder, struct block *block, size_t way)
{
	struct block_place place = place_at(finder, block->program, block_successor(block, way), block->mode);
	if (!cursor_left(&place.code) || place.end == place.address)
		return NULL;
	struct block *next = block_at(finder, place, 0);
	block->next[way] = next;
	return next;
}
