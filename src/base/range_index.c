#include "base/range_index.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end)
{
	vector_push(&index->ends, start);
	vector_push(&index->ends, end);
}

static size_t bounds_up_to(const struct range_index *index, uint64_t address)
{
	return count_while(i, index->bounds.count, index->bounds.at[i] <= address);
}

/* Runs twice: first to count each node's members, and then to store them, from the last to the first. */
static void visit_nodes(struct range_index *index, size_t number)
{
	size_t leaves = index->bounds.count;
	size_t low = leaves + bounds_up_to(index, index->ends.at[2 * number]) - 1;
	size_t high = leaves + bounds_up_to(index, index->ends.at[2 * number + 1]) - 1;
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

static void find_bounds(struct range_index *index)
{
	vector_append(&index->bounds, index->ends.at, index->ends.count);
	vector_sort(&index->bounds, compare_u64);
	size_t distinct = 0;
	vector_each (bound, &index->bounds)
		if (!distinct || *bound != index->bounds.at[distinct - 1])
			index->bounds.at[distinct++] = *bound;
	index->bounds.count = distinct;
}

void range_index_finish(struct range_index *index)
{
	size_t count = index->ends.count / 2;
	if (!count)
		return;
	find_bounds(index);
	size_t nodes = 2 * index->bounds.count;
	index->first_member = allocate_zeroed(nodes + 1, sizeof *index->first_member);
	for (size_t i = 0; i < count; i++)
		visit_nodes(index, i);
	for (size_t node = 1; node <= nodes; node++)
		index->first_member[node] += index->first_member[node - 1];
	index->members = allocate_zeroed(index->first_member[nodes], sizeof *index->members);
	for (size_t i = count; i--;)
		visit_nodes(index, i);
	vector_free(&index->ends);
}

void range_index_free(struct range_index *index)
{
	vector_free(&index->ends);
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
