#include "unit.h"

#include "trace/pt/clock.h"

static void tsc_takes_its_top_byte_from_the_reference(void **state UNUSED)
{
	struct trace_settings settings = {0};
	struct clock clock;
	clock_init(&clock, &settings, 0x0300000000000010);
	clock_tsc(&clock, 0x20);
	assert_int_equal(clock.tsc, 0x0300000000000020);
	clock_tsc(&clock, 0xfffffffffffff0);
	assert_int_equal(clock.tsc, 0x02fffffffffffff0);
}

static void mtc_has_bits_that_tma_lacks(void **state UNUSED)
{
	struct trace_settings settings = {
		.pt = {.mtc_shift = 12, .tsc_per_crystal_numerator = 5, .tsc_per_crystal_denominator = 2}};
	struct clock clock;
	clock_init(&clock, &settings, 0);
	clock_tsc(&clock, 1000003);
	clock_tma(&clock, 3 << 24 | 0xff00);
	clock_mtc(&clock, 0x70);
	assert_int_equal(clock.tsc, 1000000 + 0x100 * 5 / 2);
	clock_mtc(&clock, 0x90);
	assert_int_equal(clock.tsc, 1000000 + 0x20100 * 5 / 2);
}

static void the_conversion_wraps(void **state UNUSED)
{
	struct tsc_conversion conversion = {.zero = UINT64_MAX - 99, .multiplier = 1U << 30, .shift = 31};
	assert_int_equal(tsc_to_nanoseconds(&conversion, (uint64_t)1 << 60), ((uint64_t)1 << 59) - 100);
}

int test_clock(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tsc_takes_its_top_byte_from_the_reference),
		cmocka_unit_test(mtc_has_bits_that_tma_lacks),
		cmocka_unit_test(the_conversion_wraps),
	};
	return cmocka_run_group_tests_name("clock", tests, NULL, NULL);
}
