#include "recording/address_space.h"

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static size_t bounds_up_to(const struct address_space *space, uint64_t address)
{
	return count_while(i, space->bounds.count, space->bounds.at[i] <= address);
}

/* The first time round it counts each node's members, and the second it files them, last first. */
static void visit_nodes(struct address_space *space, uint32_t index)
{
	const struct mapping *mapping = &space->mappings.at[index];
	size_t leaves = space->bounds.count;
	size_t low = leaves + bounds_up_to(space, mapping->start) - 1;
	size_t high = leaves + bounds_up_to(space, mapping->end) - 1;
	while (low < high) {
		if (!(low & 1) && !(high & 1)) {
			low /= 2;
			high /= 2;
			continue;
		}
		size_t node = low & 1 ? low++ : --high;
		if (space->members)
			space->members[--space->first_member[node]] = index;
		else
			space->first_member[node]++;
	}
}

void address_space_index(struct address_space *space)
{
	vector_each (mapping, &space->mappings) {
		vector_push(&space->bounds, mapping->start);
		vector_push(&space->bounds, mapping->end);
	}
	vector_sort(&space->bounds, by_value);
	size_t distinct = 0;
	vector_each (bound, &space->bounds)
		if (!distinct || *bound != space->bounds.at[distinct - 1])
			space->bounds.at[distinct++] = *bound;
	space->bounds.count = distinct;

	size_t nodes = 2 * distinct;
	space->first_member = allocate_zeroed(nodes + 1, sizeof *space->first_member);
	for (uint32_t i = 0; i < space->mappings.count; i++)
		visit_nodes(space, i);
	for (size_t node = 1; node <= nodes; node++)
		space->first_member[node] += space->first_member[node - 1];
	space->members = allocate_zeroed(space->first_member[nodes], sizeof *space->members);
	for (size_t i = space->mappings.count; i--;)
		visit_nodes(space, (uint32_t)i);
}

void address_space_free(struct address_space *space)
{
	vector_free(&space->mappings);
	vector_free(&space->bounds);
	free(space->first_member);
	free(space->members);
	free(space);
}

struct space_view space_view_at(const struct address_space *space, uint64_t time)
{
	if (!space)
		return (struct space_view){0};
	while (space->previous && time < space->since)
		space = space->previous;
	return (struct space_view){space,
				   count_while(i, space->mappings.count, space->mappings.at[i].time <= time)};
}

struct neighbours {
	const struct mapping *last_made, *next_to_come;
};

static struct neighbours mappings_over(struct space_view view, uint64_t address)
{
	const struct address_space *space = view.space;
	struct neighbours found = {0};
	size_t below = bounds_up_to(space, address);
	for (size_t node = below ? space->bounds.count + below - 1 : 0; node; node /= 2) {
		const uint32_t *members = space->members + space->first_member[node];
		size_t count = space->first_member[node + 1] - space->first_member[node];
		size_t made = count_while(i, count, members[i] < view.mapping_count);
		const struct mapping *last = made ? &space->mappings.at[members[made - 1]] : NULL;
		const struct mapping *next = made < count ? &space->mappings.at[members[made]] : NULL;
		if (last && (!found.last_made || last > found.last_made))
			found.last_made = last;
		if (next && (!found.next_to_come || next < found.next_to_come))
			found.next_to_come = next;
	}
	return found;
}

const struct mapping *space_view_find(struct space_view view, uint64_t address)
{
	const struct mapping *to_come = NULL;
	while (view.space) {
		struct neighbours found = mappings_over(view, address);
		if (found.last_made)
			return found.last_made;
		if (!to_come)
			to_come = found.next_to_come;
		bool exec_has_no_time = view.space->previous && view.space->since == 0;
		view = exec_has_no_time ? space_view_at(view.space->previous, 0) : view.space->inherited;
	}
	return to_come;
}

uint64_t mapping_program_address(const struct mapping *mapping, uint64_t address)
{
	return program_address_of_offset(mapping->program, address - mapping->start + mapping->offset);
}
