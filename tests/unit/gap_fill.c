#include "unit.h"

#include "stack/gap_fill.h"

/* A trace is written a letter for each transfer. A capital calls, and its small letter returns; + and - enter
 * and leave the kernel; and _ is the gap, with | where the trace resumes. Returns whether a fill is found. */
static bool is_filled(const char *text)
{
	static const char signs[] = "+-_|";
	static const uint8_t kinds[] = {TRANSFER_ENTER, TRANSFER_EXIT, TRANSFER_GAP, TRANSFER_RESUME};
	struct transfers trace = {0}, before = {0}, fill = {0};
	for (const char *at = text; *at; at++) {
		const char *sign = strchr(signs, *at);
		uint8_t kind = sign ? kinds[sign - signs] : *at < 'a' ? TRANSFER_CALL : TRANSFER_RETURN;
		vector_push(&trace, (struct transfer){.time = trace.count,
						      .address = (uint64_t)(*at | 0x20),
						      .function = (function_id)*at,
						      .kind = kind});
	}
	const struct transfer *gap = trace.at + strcspn(text, "_");
	gap_fill_keep_context(&before, trace.at, gap);
	struct upcoming_transfers upcoming = {gap + 2, trace.at + trace.count, true, trace.at};
	bool is_found = gap_fill_find(&fill, &before, NULL, upcoming, NULL);
	vector_free(&trace);
	vector_free(&before);
	vector_free(&fill);
	return is_found;
}

static void a_gap_is_widened_past_a_call_or_a_return(void **state UNUSED)
{
	assert_true(is_filled("AaXxR_|BbAaXxBb"));
	assert_true(is_filled("Aa_|XxrBbAaBb"));
}

/* The call beyond the kernel's edge has returned, so it is no frame that was open at the gap. */
static void a_gap_is_not_widened_across_the_kernels_edge(void **state UNUSED)
{
	assert_false(is_filled("AaXx+_|BbAaBb"));
	assert_false(is_filled("Aa_|-XxBbAaBb"));
}

int test_gap_fill(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gap_is_widened_past_a_call_or_a_return),
		cmocka_unit_test(a_gap_is_not_widened_across_the_kernels_edge),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
