/* The time stamp counter, as the timing packets tell it. TSC gives it outright, TMA ties it to the
 * crystal clock, MTC ticks that clock, and CYC counts core cycles in between, at the ratio in CBR. */
#pragma once

#include "recording/trace_stream.h"

struct clock {
	const struct trace_settings *settings;
	uint64_t reference;
	uint64_t tsc; /* 0 until the first TSC packet */

	uint64_t guest_offset; /* see guest_time.h */

	bool has_crystal;
	uint64_t crystal_base;		/* the TSC when TMA's crystal value was reached */
	uint64_t crystal_ticks;		/* since then */
	uint32_t crystal, crystal_mask; /* its value, and which bits of it are known */

	uint64_t cycle_base, cycles; /* the TSC at the last exact time, and the cycles since */
	uint64_t tsc_per_cycle;	     /* in 2^-32; 0 until a CBR packet */
};

void clock_init(struct clock *, const struct trace_settings *, uint64_t reference);

/* In nanoseconds. */
uint64_t clock_mtc_period(const struct trace_settings *);

/* Each takes its packet's payload. */
void clock_tsc(struct clock *, uint64_t payload);
void clock_tma(struct clock *, uint64_t payload);
void clock_mtc(struct clock *, uint64_t payload);
void clock_cbr(struct clock *, uint64_t payload);

/* The TSC at which the running crystal clock next has the value of a TMA packet. `wrap` is how many ticks
 * later it has it again. */
uint64_t clock_tsc_at_tma(const struct clock *, uint64_t payload, uint64_t *wrap);

static inline void clock_cyc(struct clock *clock, uint64_t cycles)
{
	clock->cycles += cycles;
	if (clock->tsc)
		clock->tsc = clock->cycle_base +
			     (uint64_t)((unsigned __int128)clock->cycles * clock->tsc_per_cycle >> 32);
}

static inline uint64_t clock_nanoseconds(const struct clock *clock)
{
	return tsc_to_nanoseconds(&clock->settings->conversion, clock->tsc);
}
