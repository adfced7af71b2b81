#include "recording/allocations.h"

/* Merging follows LLVM's runtime and llvm-profdata, so that the figures agree. */
enum merging { SUM, LEAST, MOST, EARLIER, LATER };

static const struct {
	const char *name;
	enum merging merging;
} fields[ALLOCATION_FIELDS] = {
	[ALLOC_COUNT] = {"AllocCount", SUM},
	[TOTAL_ACCESS_COUNT] = {"TotalAccessCount", SUM},
	[MIN_ACCESS_COUNT] = {"MinAccessCount", LEAST},
	[MAX_ACCESS_COUNT] = {"MaxAccessCount", MOST},
	[TOTAL_SIZE] = {"TotalSize", SUM},
	[MIN_SIZE] = {"MinSize", LEAST},
	[MAX_SIZE] = {"MaxSize", MOST},
	[ALLOC_TIMESTAMP] = {"AllocTimestamp", LATER},
	[DEALLOC_TIMESTAMP] = {"DeallocTimestamp", LATER},
	[TOTAL_LIFETIME] = {"TotalLifetime", SUM},
	[MIN_LIFETIME] = {"MinLifetime", LEAST},
	[MAX_LIFETIME] = {"MaxLifetime", MOST},
	[ALLOC_CPU_ID] = {"AllocCpuId", LATER},
	[DEALLOC_CPU_ID] = {"DeallocCpuId", LATER},
	[NUM_MIGRATED_CPU] = {"NumMigratedCpu", EARLIER},
	[NUM_LIFETIME_OVERLAPS] = {"NumLifetimeOverlaps", EARLIER},
	[NUM_SAME_ALLOC_CPU] = {"NumSameAllocCpu", EARLIER},
	[NUM_SAME_DEALLOC_CPU] = {"NumSameDeallocCpu", EARLIER},
	[DATA_TYPE_ID] = {"DataTypeId", EARLIER},
	[TOTAL_ACCESS_DENSITY] = {"TotalAccessDensity", SUM},
	[MIN_ACCESS_DENSITY] = {"MinAccessDensity", LEAST},
	[MAX_ACCESS_DENSITY] = {"MaxAccessDensity", MOST},
	[TOTAL_LIFETIME_ACCESS_DENSITY] = {"TotalLifetimeAccessDensity", SUM},
	[MIN_LIFETIME_ACCESS_DENSITY] = {"MinLifetimeAccessDensity", LEAST},
	[MAX_LIFETIME_ACCESS_DENSITY] = {"MaxLifetimeAccessDensity", MOST},
};

const char *allocation_field_name(enum allocation_field field)
{
	return fields[field].name;
}

static void merge_fields(uint64_t *into, const uint64_t *later)
{
	into[NUM_LIFETIME_OVERLAPS] += later[ALLOC_TIMESTAMP] < into[DEALLOC_TIMESTAMP];
	into[NUM_SAME_ALLOC_CPU] += later[ALLOC_CPU_ID] == into[ALLOC_CPU_ID];
	into[NUM_SAME_DEALLOC_CPU] += later[DEALLOC_CPU_ID] == into[DEALLOC_CPU_ID];
	for (size_t i = 0; i < ALLOCATION_FIELDS; i++) {
		switch (fields[i].merging) {
		case SUM: into[i] += later[i]; break;
		case LEAST: into[i] = MIN(into[i], later[i]); break;
		case MOST: into[i] = MAX(into[i], later[i]); break;
		case LATER: into[i] = later[i]; break;
		case EARLIER: break;
		}
	}
}

static void add_histogram(struct allocation_context *into, const struct allocation_context *from)
{
	vector_extend_to(&into->histogram, from->histogram.count);
	for (size_t i = 0; i < from->histogram.count; i++)
		into->histogram.at[i] += from->histogram.at[i];
}

static bool have_same_frames(const struct allocation_context *a, const struct allocation_context *b)
{
	if (a->frame_count != b->frame_count)
		return false;
	for (size_t i = 0; i < a->frame_count; i++)
		if (a->frames[i].program != b->frames[i].program ||
		    a->frames[i].address != b->frames[i].address)
			return false;
	return true;
}

static void add_copy(struct allocations *allocations, const struct allocation_context *context)
{
	struct allocation_frame *frames =
		arena_allocate(&allocations->arena, MAX(context->frame_count, 1) * sizeof *frames);
	for (size_t i = 0; i < context->frame_count; i++)
		frames[i] = context->frames[i];
	struct allocation_context copy = {context->tid, frames, context->frame_count, context->is_cut};
	memcpy(copy.fields, context->fields, sizeof copy.fields);
	add_histogram(&copy, context);
	vector_push(&allocations->contexts, copy);
}

void allocations_add(struct allocations *allocations, const struct allocation_context *context)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < context->frame_count; i++)
		hash = hash_pair(hash + (uintptr_t)context->frames[i].program, context->frames[i].address);
	for (uint64_t collisions = 0;; collisions++) {
		struct map_entry *entry = map_put(&allocations->by_hash, hash, collisions);
		if (!entry->value) {
			add_copy(allocations, context);
			entry->value = allocations->contexts.count;
			return;
		}
		struct allocation_context *known = &allocations->contexts.at[entry->value - 1];
		if (have_same_frames(known, context)) {
			merge_fields(known->fields, context->fields);
			add_histogram(known, context);
			return;
		}
	}
}

void allocations_free(struct allocations *allocations)
{
	vector_each (context, &allocations->contexts)
		vector_free(&context->histogram);
	vector_free(&allocations->contexts);
	map_free(&allocations->by_hash);
	arena_free(&allocations->arena);
}
