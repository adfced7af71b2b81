#include "input/perf/sampled_addresses.h"

void perf_sampled_addresses_add(struct sampled_code *code, const struct perf_record *record,
				const struct perf_sample *sample)
{
	bool is_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	struct cursor chain = sample->chain;
	while (cursor_left(&chain) && cursor_u64(&chain) != PERF_CONTEXT_USER)
		;
	uint64_t innermost = cursor_u64(&chain);
	sampled_code_add(code, (struct sampled_address){sample->origin,
							is_user ? SAMPLED_INSTRUCTION : SAMPLED_ENTRY,
							is_user ? sample->address : innermost});
	if (record->header->simpleperf) /* which moves return addresses into the call */
		return;
	for (size_t i = 0; i < MOST_SAMPLED_CALLERS && cursor_left(&chain); i++)
		sampled_code_add(
			code, (struct sampled_address){sample->origin, SAMPLED_RETURN, cursor_u64(&chain)});
}
