#include "pt/graph.h"

#include "recording/transfer.h"

void graph_init(struct graph *graph, struct block_options options)
{
	*graph = (struct graph){
		.options = options,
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
	struct map_entry *entry = map_put(&finder->view_numbers, space_view_key(view.user),
					  space_view_key(view.kernel) * 4 + view.mode);
	if (!entry->value)
		entry->value = finder->view_numbers.count;
	finder->view = view;
	finder->view_number = entry->value;
}

static struct block *block_at(struct finder *finder, struct program *program, uint64_t address,
			      enum code_mode mode)
{
	/* Neighbours share a shard, which keeps its map in the cache while a new function is decoded. */
	struct graph_shard *shard = &finder->graph->shards[(address >> 12) % GRAPH_SHARDS];
	program_load(program);
	pthread_mutex_lock(&shard->lock);
	struct map_entry *entry = map_put(&shard->blocks, address, (uint64_t)program->index * 4 + mode);
	if (!entry->pointer) {
		entry->pointer = arena_allocate(&finder->blocks, sizeof(struct block));
		block_decode(entry->pointer, &finder->decoder, &finder->graph->options, program, address,
			     mode);
	}
	struct block *block = entry->pointer;
	pthread_mutex_unlock(&shard->lock);
	return block;
}

struct block *finder_look_up(struct finder *finder, uint64_t address)
{
	const struct mapping *mapping = space_view_find(finder->view.user, address);
	if (!mapping)
		mapping = space_view_find(finder->view.kernel, address);
	if (!mapping)
		return &finder->graph->unmapped;
	return block_at(finder, mapping->program, mapping_program_address(mapping, address),
			finder->view.mode);
}

struct block *finder_link(struct finder *finder, struct block *block, size_t way)
{
	uint64_t address = block_successor(block, way);
	struct cursor code = program_bytes(block->program, address);
	if (!cursor_left(&code))
		return NULL;
	struct block *next = block_at(finder, block->program, address, block->mode);
	block->next[way] = next;
	return next;
}
