#include "recording/address_space.h"

enum { MOST_ANCESTORS = 256 };

/* Most processes have so few mappings that an index would only cost memory. */
enum { MOST_UNINDEXED = 48 };

static struct address_range range_of_mapping(const void *mappings, size_t number)
{
	const struct mapping *mapping = (const struct mapping *)mappings + number;
	return (struct address_range){mapping->start, mapping->end};
}

void address_space_index(struct address_space *space)
{
	size_t count = space->mappings.count;
	if (count)
		space->mappings.at = reallocate(space->mappings.at, space->mappings.capacity = count,
						sizeof(struct mapping));
	if (count > MOST_UNINDEXED)
		range_index_build(space->ranges = NEW(struct range_index), space->mappings.at, count,
				  range_of_mapping);

	const struct address_space *parent = space->inherited.space, *previous = space->previous;
	if (parent && !parent->mappings.count && !parent->previous)
		space->inherited = parent->inherited;
	if (previous) {
		space->exec_count = previous->exec_count + 1;
		space->skip = skip_is_far(space->exec_count) ? previous->skip->skip : previous;
	}
}

void address_space_free(struct address_space *space)
{
	vector_free(&space->mappings);
	if (space->ranges)
		range_index_free(space->ranges);
	free(space->ranges);
	free(space);
}

struct space_view space_view_at(const struct address_space *space, uint64_t time)
{
	if (!space)
		return (struct space_view){0};
	while (space->previous && time < space->since)
		space = space->skip && time < space->skip->since ? space->skip : space->previous;
	return (struct space_view){space,
				   count_while(i, space->mappings.count, space->mappings.at[i].time <= time)};
}

static struct ranges_over find_in_space(struct space_view view, uint64_t address)
{
	const struct address_space *space = view.space;
	if (space->ranges)
		return range_index_find(space->ranges, address, view.mapping_count);
	struct ranges_over found = {NO_RANGE, NO_RANGE};
	for (size_t i = space->mappings.count; i-- && found.last_made == NO_RANGE;)
		if (address >= space->mappings.at[i].start && address < space->mappings.at[i].end)
			*(i < view.mapping_count ? &found.last_made : &found.next_to_come) = (int64_t)i;
	return found;
}

const struct mapping *space_view_find(struct space_view view, uint64_t address)
{
	const struct mapping *to_come = NULL;
	for (unsigned ancestors = 0; view.space && ancestors <= MOST_ANCESTORS; ancestors++) {
		struct ranges_over found = find_in_space(view, address);
		if (found.last_made != NO_RANGE)
			return &view.space->mappings.at[found.last_made];
		if (!to_come && found.next_to_come != NO_RANGE)
			to_come = &view.space->mappings.at[found.next_to_come];
		bool exec_has_no_time = view.space->previous && view.space->since == 0;
		view = exec_has_no_time ? space_view_at(view.space->previous, 0) : view.space->inherited;
	}
	return to_come;
}

uint64_t mapping_program_address(const struct mapping *mapping, uint64_t address)
{
	return program_address_of_offset(mapping->program, address - mapping->start + mapping->offset);
}
