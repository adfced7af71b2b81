#include "unit.h"

#include "recording/address_space.h"

enum { MAPPINGS = 200, ADDRESSES = 300 };

static const struct mapping *find_slowly(const struct address_space *space, uint64_t time, uint64_t address)
{
	const struct mapping *found = NULL;
	vector_each (mapping, &space->mappings)
		if (address >= mapping->start && address < mapping->end && (mapping->time <= time || !found))
			found = mapping;
	return found;
}

static void the_index_agrees_with_a_search(void **state UNUSED)
{
	uint64_t seed = 1;
	struct address_space *space = NEW(struct address_space);
	for (uint64_t i = 0; i < MAPPINGS; i++) {
		uint64_t start = 10 + random_below(&seed, ADDRESSES - 50),
			 size = random_below(&seed, i % 10 ? 4 : 30);
		vector_push(&space->mappings,
			    (struct mapping){.start = start, .end = start + size, .time = 1 + i / 2});
	}
	address_space_index(space);
	for (uint64_t time = 0; time <= MAPPINGS / 2; time++)
		for (uint64_t address = 0; address < ADDRESSES; address++)
			assert_ptr_equal(space_view_find(space_view_at(space, time), address),
					 find_slowly(space, time, address));
	address_space_free(space);
}

int test_address_space(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_index_agrees_with_a_search)};
	return cmocka_run_group_tests_name("address space", tests, NULL, NULL);
}
