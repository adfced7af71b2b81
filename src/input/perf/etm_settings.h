/* How a CoreSight trace was set up: the AUXTRACE_INFO record of perf or simpleperf lists each CPU's trace
 * unit, and newer kernels give the units' trace ids in AUX_OUTPUT_HW_ID records. */
#pragma once

#include "input/perf/header.h"

/* The id that a CPU's trace has within the frames of its sink, the device that stores it. */
struct etm_source {
	int32_t cpu;
	uint32_t sink;
	uint8_t trace_id;
};

struct etm_cpu {
	struct etm_source source; /* as the header has it */
	struct etm_unit unit;
};

/* All zeros to begin with. */
struct etm_setup {
	VECTOR(struct etm_cpu) cpus;
	VECTOR(struct etm_source) announced; /* if there are any, the header's ids do not count */
	struct map announced_by_cpu_and_id;
};

void etm_setup_announce(struct etm_setup *, int32_t cpu, uint64_t hardware_id);
void etm_setup_free(struct etm_setup *);

/* Fills in the CPUs and `settings`. False if none has an ETMv4 or an ETE. */
bool etm_setup_read(struct etm_setup *, const uint64_t *fields, size_t count, const struct perf_header *,
		    struct trace_settings *settings);

/* That CPU's, or else the first. */
const struct etm_cpu *etm_setup_cpu(const struct etm_setup *, int32_t cpu);

/* The CPU whose trace has that id in the buffer of `buffer_cpu`, or NULL. */
const struct etm_cpu *etm_setup_find(const struct etm_setup *, int32_t buffer_cpu, unsigned trace_id);
