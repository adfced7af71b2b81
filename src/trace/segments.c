#include "trace/segments.h"

void segment_count_selected(struct chunk *chunk, struct segment *segment,
			    const struct decode_request *request, struct stats *stats, size_t worker)
{
	const struct transfer *transfers = chunk->transfers.at + segment->first;
	struct transfer_range selected = select_transfers(
		request->selection, segment->thread, chunk->place.stream->cpu, transfers, segment->count);
	if (request->stats) {
		stats_count_transfers(stats, &chunk->place.recording->set->programs->functions,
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
	segment->first_selected_range = segment->first_range + before;
	segment->selected_range_count = end - MIN(before, end);
	if (segment->selected_range_count)
		request->ranges->count(request->ranges->context, worker, segment->thread, ranges + before,
				       segment->selected_range_count);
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

void segments_split_at_renames(struct chunk *chunk)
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
