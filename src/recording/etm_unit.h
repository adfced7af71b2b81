/* The registers of the trace unit that wrote a stream of ETMv4 or ETE. They can differ between CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct etm_unit {
	uint32_t configr, idr0, idr1, idr2, idr8;
	uint32_t devarch; /* 0 unless it is an ETE */
};

static inline bool etm_unit_has_timestamps(const struct etm_unit *unit)
{
	return unit->configr >> 11 & 1;
}

static inline bool etm_unit_has_return_stack(const struct etm_unit *unit)
{
	return unit->configr >> 12 & 1;
}

/* A kernel that runs at EL2 keeps the thread's id in CONTEXTIDR_EL2, which is traced in place of the VMID. */
static inline bool etm_unit_has_thread_in_vmid(const struct etm_unit *unit)
{
	return unit->configr >> 15 & 1;
}

static inline bool etm_unit_names_threads(const struct etm_unit *unit)
{
	return unit->configr >> 6 & 1 || etm_unit_has_thread_in_vmid(unit);
}

/* Whether WFI and WFE have an atom. */
static inline bool etm_unit_traces_waits(const struct etm_unit *unit)
{
	return unit->idr2 >> 31;
}

/* Whether the start of a transaction is a P0 element. */
static inline bool etm_unit_commits_transaction_start(const struct etm_unit *unit)
{
	return !(unit->idr0 >> 30 & 1);
}
