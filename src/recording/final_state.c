/* The final state cannot simply be put first. Each CPU has a ring of its own, so an idle CPU can keep an
 * old exec, while a busy one has overwritten the later exec and mappings that matter.
 *
 * So a final name or mapping goes after the last change of its kind that survives. A record that was
 * overwritten is older than all that is left in its ring, which makes the next beginning of a ring the
 * earliest time at which it can have been in force. If no ring begins later, nothing was lost. */
#include "recording/final_state.h"

#include "recording/sideband_log.h"

enum subject { THREAD_NAME, PROCESS_MAPPINGS };

static void note_change(struct map *last_changes, enum subject subject, int32_t id, uint64_t time)
{
	struct map_entry *last = map_put(last_changes, subject, (uint32_t)id);
	last->value = MAX(last->value, time);
}

static struct map find_last_changes(const struct builder *builder, uint64_t file_start)
{
	struct map last_changes = {0};
	for (size_t i = builder->first_change_of_file; i < builder->changes.places.count; i++) {
		const struct sideband_change *change = sideband_log_get(&builder->changes, i);
		enum change_kind kind = change->kind;
		struct origin origin = change->origin;
		if (origin.time <= file_start || origin.time == TIME_AT_END)
			continue;
		if (kind == RENAME || kind == EXEC || kind == FORK)
			note_change(&last_changes, THREAD_NAME, origin.tid, origin.time);
		if (origin.pid > 0 &&
		    (kind == MAP || kind == EXEC || (kind == FORK && origin.pid == origin.tid)))
			note_change(&last_changes, PROCESS_MAPPINGS, origin.pid, origin.time);
	}
	return last_changes;
}

static uint64_t next_ring_start(const struct builder *builder, uint64_t time)
{
	const uint64_t *starts = builder->ring_starts.at;
	size_t earlier = count_while(i, builder->ring_starts.count, starts[i] <= time);
	return earlier < builder->ring_starts.count ? starts[earlier] : TIME_AT_END;
}

void final_state_date(struct builder *builder, uint64_t file_start)
{
	struct map last_changes = find_last_changes(builder, file_start);
	vector_sort(&builder->ring_starts, compare_u64);
	for (size_t i = builder->first_change_of_file; i < builder->changes.places.count; i++) {
		struct sideband_change *change = sideband_log_get(&builder->changes, i);
		struct origin *origin = &change->origin;
		if (origin->time != TIME_AT_END)
			continue;
		uint64_t last = change->kind == MAP
					? map_get(&last_changes, PROCESS_MAPPINGS, (uint32_t)origin->pid)
					: map_get(&last_changes, THREAD_NAME, (uint32_t)origin->tid);
		origin->time = last ? MIN(next_ring_start(builder, last), builder->last_time) : file_start;
	}
	map_free(&last_changes);
}
