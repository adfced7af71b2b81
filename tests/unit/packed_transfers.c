#include "trace/packed_transfers.h"

#include "unit.h"

/* Mostly small, as in a trace, but now and then of any size. */
static uint32_t random_count(uint64_t *seed)
{
	return random_below(seed, random_below(seed, 8) ? 100 : UINT32_MAX);
}

static void unpacks_to_what_was_packed(void **state UNUSED)
{
	enum { COUNT = 20000, FIRST = 777 };
	AUTO_FREE struct transfer *transfers = allocate_zeroed(COUNT, sizeof *transfers);
	AUTO_FREE struct transfer *unpacked = allocate_zeroed(COUNT, sizeof *unpacked);
	uint64_t seed = 1, time = UINT64_MAX / 2;
	for (size_t i = 0; i < COUNT; i++) {
		time += random_below(&seed, 100) ? random_count(&seed) : -(uint64_t)random_count(&seed);
		transfers[i].time = time;
		transfers[i].instructions = random_count(&seed);
		transfers[i].cycles = random_below(&seed, 2);
		transfers[i].address = random_below(&seed, 3);
		transfers[i].function = random_below(&seed, 3);
		transfers[i].kind = (uint8_t)random_below(&seed, 2);
		transfers[i].flags = (uint8_t)random_below(&seed, 2);
		transfers[i].detail = (uint8_t)random_below(&seed, 2);
	}

	struct packed_transfers packed;
	assert_true(transfers_pack(&packed, transfers, COUNT));
	assert_true(packed.dictionary.count < COUNT * 3 / 4);
	transfers_unpack(&packed, 0, FIRST, 0, unpacked);
	transfers_unpack(&packed, FIRST, COUNT - FIRST, transfers[FIRST - 1].time, unpacked + FIRST);
	for (size_t i = 0; i < COUNT; i++)
		assert_memory_equal(&unpacked[i], &transfers[i], offsetof(struct transfer, detail) + 1);
	packed_transfers_free(&packed);
}

int test_packed_transfers(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(unpacks_to_what_was_packed)};
	return cmocka_run_group_tests_name("packed transfers", tests, NULL, NULL);
}
