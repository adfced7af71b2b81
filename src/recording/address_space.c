#include "recording/address_space.h"

enum { MOST_ANCESTORS = 256 };

void address_space_index(struct address_space *space)
{
	vector_each (mapping, &space->mappings)
		range_index_add(&space->ranges, mapping->start, mapping->end);
	range_index_finish(&space->ranges);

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
	range_index_free(&space->ranges);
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

const struct mapping *space_view_find(struct space_view view, uint64_t address)
{
	const struct mapping *to_come = NULL;
	for (unsigned ancestors = 0; view.space && ancestors <= MOST_ANCESTORS; ancestors++) {
		struct ranges_over found = range_index_find(&view.space->ranges, address, view.mapping_count);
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
