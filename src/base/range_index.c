#include "base/range_index.h"

static size_t bounds_up_to(const struct range_index *index, uint64_t address)
{
	return count_while(i, index->bounds.count, index->bounds.at[i] <= address);
}

/* Runs twice: first to count each node's members, and then to store them, from the last to the first. */
static void visit_nodes(struct range_index *index, size_t number, struct address_range range)
{
	size_t leaves = index->bounds.count;
	size_t low = leaves + bounds_up_to(index, range.start) - 1;
	size_t high = leaves + bounds_up_to(index, range.end) - 1;
	while (low < high) {
		if (!(low & 1) && !(high & 1)) {
			low /= 2;
			high /= 2;
			continue;
		}
		size_t node = low & 1 ? low++ : --high;
		if (index->members)
			index->members[--index->first_member[node]] = (uint32_t)number;
		else
			index->first_member[node]++;
	}
}

static void sort_bounds(struct range_index *index)
{
	vector_sort(&index->bounds, compare_u64);
	size_t distinct = 0;
	vector_each (bound, &index->bounds)
		if (!distinct || *bound != index->bounds.at[distinct - 1])
			index->bounds.at[distinct++] = *bound;
	index->bounds.count = distinct;
	index->bounds.at = reallocate(index->bounds.at, index->bounds.capacity = distinct, sizeof(uint64_t));
}

void range_index_build(struct range_index *index, const void *items, size_t count,
		       struct address_range (*range_of)(const void *, size_t))
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		struct address_range range = range_of(items, i);
		vector_push(&index->bounds, range.start);
		vector_push(&index->bounds, range.end);
	}
	sort_bounds(index);
	size_t nodes = 2 * index->bounds.count;
	index->first_member = allocate_zeroed(nodes + 1, sizeof *index->first_member);
	for (size_t i = 0; i < count; i++)
		visit_nodes(index, i, range_of(items, i));
	for (size_t node = 1; node <= nodes; node++)
		index->first_member[node] += index->first_member[node - 1];
	index->members = allocate_zeroed(index->first_member[nodes], sizeof *index->members);
	for (size_t i = count; i--;)
		visit_nodes(index, i, range_of(items, i));
}

void range_index_free(struct range_index *index)
{
	vector_free(&index->bounds);
	free(index->first_member);
	free(index->members);
}

struct ranges_over range_index_find(const struct range_index *index, uint64_t address, size_t made)
{
	struct ranges_over found = {NO_RANGE, NO_RANGE};
	size_t below = bounds_up_to(index, address);
	for (size_t node = below ? index->bounds.count + below - 1 : 0; node; node /= 2) {
		const uint32_t *members = index->members + index->first_member[node];
		size_t count = index->first_member[node + 1] - index->first_member[node];
		size_t before = count_while(i, count, members[i] < made);
		if (before && members[before - 1] > found.last_made)
			found.last_made = members[before - 1];
		if (before < count &&
		    (found.next_to_come == NO_RANGE || members[before] < found.next_to_come))
			found.next_to_come = members[before];
	}
	return found;
}
