#include "trace/block_counter.h"

void block_counter_start(struct block_counter *counter, const uint64_t *instructions,
			 const _Atomic size_t *block_count)
{
	counter->log.count = 0;
	vector_reserve(&counter->log, 1);
	counter->instructions = instructions;
	counter->block_count = block_count;
	counter->log_start = *instructions;
	counter->time_left = 0;
}

void block_counter_free(struct block_counter *counter)
{
	vector_free(&counter->log);
	vector_free(&counter->counts);
}

/* Times are rounded as interpolation.c rounds those of transfers, so a function's blocks add up to its
 * slices. */
void block_counter_add_log(struct block_counter *counter, struct timed_code code)
{
	int64_t done = (int64_t)(counter->log_start - code.start), given = -(int64_t)counter->time_left;
	vector_extend_to(&counter->counts, *counter->block_count);
	struct block_count *counts = counter->counts.at;
	const logged_block *log = counter->log.at;
	for (size_t i = 0, logged = counter->log.count; i < logged; i++) {
		size_t branches = (uintptr_t)log[i] & 1;
		const struct counted_block *counted = counted_block_of((const void *)(log[i] - branches));
		struct block_count *count = &counts[counted->number];
		done += counted->block.instructions;
		int64_t ran = done;
		if (unlikely((uint64_t)ran > (uint64_t)code.instructions))
			ran = ran < 0 ? 0 : code.instructions;
		int64_t time = (int64_t)(code.each * (double)ran);
		count->block = counted;
		count->runs[branches]++;
		count->time += (uint64_t)(time - given);
		given = time;
	}
	counter->time_left = code.time - (uint64_t)given;
	counter->log.count = 0;
	counter->log_start = *counter->instructions;
}

void block_counter_take(struct block_counter *counter, struct code_counts *counts)
{
	vector_each (count, &counter->counts)
		if (counts && count->block && !count->block->range->is_hidden_stub)
			vector_push(counts,
				    (struct code_count){count->block->range,
							count->runs[FALL_THROUGH] + count->runs[TAKEN],
							count->runs[TAKEN], count->time});
	vector_free(&counter->counts);
}
