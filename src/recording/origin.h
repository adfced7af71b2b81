/* Who did something, where and when. */
#pragma once

#include <stdint.h>

enum { NO_CPU = -1, NO_ID = -1, CPU_LIMIT = 1 << 16 };

struct origin {
	uint64_t time;
	int32_t pid, tid, cpu;
};
