#include "unit.h"

#include "base/cursor.h"
#include "base/heap.h"
#include "base/names.h"
#include "base/ordered_queue.h"
#include "base/text.h"

static void cursor_remembers_an_overrun(void **state UNUSED)
{
	struct cursor cursor = cursor_over("\x01\x02\xe5\x8e\x26\x7f\x03", 7, true);
	assert_int_equal(cursor_u16(&cursor), __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0x0102 : 0x0201);
	assert_int_equal(cursor_uleb128(&cursor), 624485);
	assert_true(cursor_sleb128(&cursor) == -1);
	assert_false(cursor.overrun);
	assert_int_equal(cursor_u32(&cursor), 0);
	assert_true(cursor.overrun);
	assert_true(cursor_take(&cursor, UINT64_MAX / 2 + 1, 2).overrun);
}

static void text_from_a_recording_stays_text(void **state UNUSED)
{
	AUTO_BUFFER struct buffer out = {0};
	add_json_string(&out, "a\"\\\033[1m \xc3\xa9 \xc3 \xc2\x9b \xed\xa0\x80");
	assert_string_equal(buffer_text(&out),
			    "\"a\\\"\\\\\\\\x1b[1m \xc3\xa9 \\\\xc3 \\\\xc2\\\\x9b \\\\xed\\\\xa0\\\\x80\"");
}

static void numbers_read_well(void **state UNUSED)
{
	assert_string_equal(show_count(1234567).text, "1,234,567");
	assert_string_equal(show_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(show_size(999600).text, "1.00 MB");
	assert_string_equal(show_duration(999).text, "999 ns");
}

static void equal_names_are_one(void **state UNUSED)
{
	struct names names = {0};
	const char *first = names_intern(&names, "perfreel", 4);
	assert_ptr_equal(first, names_intern_text(&names, "perf"));
	assert_ptr_not_equal(first, names_intern_text(&names, "perfreel"));
	names_free(&names);
}

static void heap_sorts(void **state UNUSED)
{
	struct heap heap = {0};
	uint64_t seed = 1;
	for (uint64_t i = 0; i < 1000; i++)
		heap_push(&heap, (struct heap_item){random_below(&seed, 50), i, NULL});
	for (struct heap_item last = heap_pop(&heap), next; heap.count; last = next) {
		next = heap_pop(&heap);
		assert_true(last.key < next.key || (last.key == next.key && last.tie_break < next.tie_break));
	}
	vector_free(&heap);
}

enum { SLOTS = 5, ITEMS = 5000 };

struct squares {
	uint64_t slots[SLOTS], finished, misplaced;
};

static void square(void *context, size_t slot, size_t worker UNUSED)
{
	struct squares *squares = context;
	squares->slots[slot] *= squares->slots[slot];
}

static void check_square(void *context, size_t slot)
{
	struct squares *squares = context;
	squares->misplaced += squares->slots[slot] != squares->finished * squares->finished;
	squares->finished++;
}

static void ordered_queue_finishes_in_order(void **state UNUSED)
{
	for (unsigned size = 1; size <= 4; size += 3) {
		struct thread_pool pool;
		struct ordered_queue queue;
		struct squares squares = {0};
		thread_pool_init(&pool, size);
		ordered_queue_init(&queue, &pool, SLOTS,
				   (struct ordered_queue_steps){square, check_square, &squares});
		for (uint64_t item = 0; item < ITEMS; item++) {
			squares.slots[ordered_queue_next_slot(&queue)] = item;
			ordered_queue_submit(&queue);
		}
		ordered_queue_deinit(&queue);
		thread_pool_deinit(&pool);
		assert_int_equal(squares.finished, ITEMS);
		assert_int_equal(squares.misplaced, 0);
	}
}

int test_base(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cursor_remembers_an_overrun),
		cmocka_unit_test(text_from_a_recording_stays_text),
		cmocka_unit_test(numbers_read_well),
		cmocka_unit_test(equal_names_are_one),
		cmocka_unit_test(heap_sorts),
		cmocka_unit_test(ordered_queue_finishes_in_order),
	};
	return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
