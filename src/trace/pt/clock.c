#include "trace/pt/clock.h"

void clock_init(struct clock *clock, const struct trace_settings *settings, uint64_t reference)
{
	*clock = (struct clock){.settings = settings, .reference = reference};
}

uint64_t clock_mtc_period(const struct trace_settings *settings)
{
	uint64_t ticks = ((uint64_t)settings->pt.tsc_per_crystal_numerator << settings->pt.mtc_shift) /
			 MAX(settings->pt.tsc_per_crystal_denominator, 1);
	return tsc_to_nanoseconds(&settings->conversion, ticks) - settings->conversion.zero;
}

static void set_exactly(struct clock *clock, uint64_t tsc)
{
	clock->tsc = clock->cycle_base = tsc;
	clock->cycles = 0;
}

void clock_tsc(struct clock *clock, uint64_t payload)
{
	/* The packet has 56 bits: take the value nearest to the reference that ends in them. */
	int64_t distance = (int64_t)((payload - clock->reference) << 8) >> 8;
	bool is_below_zero = distance < 0 && (uint64_t)-distance > clock->reference;
	set_exactly(clock, is_below_zero ? payload : clock->reference + (uint64_t)distance);
	clock->has_crystal = false;
}

static uint64_t tsc_ticks_in(const struct clock *clock, uint64_t crystal_ticks)
{
	const struct intel_pt_settings *settings = &clock->settings->pt;
	return crystal_ticks * settings->tsc_per_crystal_numerator / settings->tsc_per_crystal_denominator;
}

static uint64_t past_crystal_tick(uint64_t tma_payload)
{
	return tma_payload >> 24 & 0x1ff;
}

uint64_t clock_tsc_at_tma(const struct clock *clock, uint64_t payload, uint64_t *wrap)
{
	uint32_t mask = clock->crystal_mask & 0xffff;
	*wrap = tsc_ticks_in(clock, mask + 1);
	return clock->crystal_base +
	       tsc_ticks_in(clock, clock->crystal_ticks + ((payload - clock->crystal) & mask)) +
	       past_crystal_tick(payload);
}

void clock_tma(struct clock *clock, uint64_t payload)
{
	clock->has_crystal = clock->tsc && clock->settings->pt.tsc_per_crystal_denominator;
	clock->crystal_base = clock->tsc - past_crystal_tick(payload);
	clock->crystal_ticks = 0;
	clock->crystal = payload & 0xffff;
	clock->crystal_mask = 0xffff;
}

void clock_mtc(struct clock *clock, uint64_t payload)
{
	const struct trace_settings *settings = clock->settings;
	if (!clock->has_crystal)
		return;
	uint32_t crystal = (uint32_t)payload << settings->pt.mtc_shift,
		 mask = (0x100U << settings->pt.mtc_shift) - 1;
	clock->crystal_ticks += (crystal - clock->crystal) & mask & clock->crystal_mask;
	clock->crystal = crystal;
	clock->crystal_mask = mask;
	set_exactly(clock, clock->crystal_base + tsc_ticks_in(clock, clock->crystal_ticks));
}

void clock_cbr(struct clock *clock, uint64_t payload)
{
	uint64_t core_ratio = payload & 0xff;
	set_exactly(clock, clock->tsc);
	clock->tsc_per_cycle =
		core_ratio ? ((uint64_t)clock->settings->pt.nominal_ratio << 32) / core_ratio : 0;
}
