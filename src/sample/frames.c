#include "sample/frames.h"

static bool is_same_frame(const struct sampled_frame *a, const struct sampled_frame *b)
{
	return a->function == b->function && a->program == b->program && a->address == b->address &&
	       a->is_inlined == b->is_inlined;
}

static const struct sampled_frame *intern(struct frame_store *store, struct sampled_frame frame)
{
	for (uint64_t hash = hash_pair(frame.address, frame.function);; hash++) {
		struct map_entry *entry = map_put(&store->callees, (uintptr_t)frame.caller, hash);
		if (!entry->pointer)
			entry->pointer =
				memcpy(arena_allocate(&store->arena, sizeof frame), &frame, sizeof frame);
		if (is_same_frame(entry->pointer, &frame))
			return entry->pointer;
	}
}

const struct sampled_frame *frame_store_add(struct frame_store *store, const struct backtrace *backtrace)
{
	const struct sampled_frame *caller = NULL;
	for (size_t i = backtrace->frames.count; i--;) {
		struct sampled_frame frame = backtrace->frames.at[i];
		frame.caller = caller;
		caller = intern(store, frame);
	}
	return caller;
}

void frame_store_free(struct frame_store *store)
{
	map_free(&store->callees);
	arena_free(&store->arena);
}
