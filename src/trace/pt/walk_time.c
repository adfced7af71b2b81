#include "trace/pt/guest_time.h"
#include "trace/pt/walk.h"

static ALWAYS_INLINE void set_time(struct walk *walk, uint64_t time, uint64_t ahead)
{
	timekeeper_set_time(&walk->timekeeper, &walk->flow, time, ahead);
}

/* A CPU drops an MTC now and then. What came before it is still placed within one period, as in perf. */
static ALWAYS_INLINE void make_up_for_lost_tick(struct walk *walk)
{
	uint64_t due = walk->timekeeper.interpolation.anchor.time + walk->mtc_period;
	if (unlikely(clock_nanoseconds(&walk->clock) > due + 1) && !walk->follows_overflow)
		set_time(walk, due, 0);
	walk->follows_overflow = false;
}

static uint64_t core_megahertz(const struct trace_settings *settings, uint64_t core_ratio)
{
	double bus_megahertz = 100;
	if (settings->pt.nominal_ratio && settings->conversion.multiplier)
		bus_megahertz = 1000 * (double)((uint64_t)1 << settings->conversion.shift) /
				settings->conversion.multiplier / settings->pt.nominal_ratio;
	return (uint64_t)MIN(bus_megahertz * (double)core_ratio + 0.5, 1e9);
}

static COLD void take_rare(struct walk *walk, struct packet packet)
{
	struct clock *clock = &walk->clock;
	if (packet.type == PACKET_CBR) {
		clock_cbr(clock, packet.payload);
		walk->timekeeper.megahertz = core_megahertz(clock->settings, packet.payload & 0xff);
		timekeeper_report_frequency(&walk->timekeeper, &walk->flow);
	} else if (packet.type == PACKET_TMA) {
		clock_tma(clock, packet.payload);
	} else if (clock->settings->has_time) {
		bool was_ticking = clock->crystal_ticks;
		if (walk->has_guest_clock)
			packet.payload = guest_time_translate(clock, packet.payload, walk->at + packet.size,
							      walk->end);
		clock_tsc(clock, packet.payload);
		if (was_ticking)
			make_up_for_lost_tick(walk);
		set_time(walk, clock_nanoseconds(clock), 0);
	}
}

void walk_take_timing(struct walk *walk, struct packet packet)
{
	struct clock *clock = &walk->clock;
	uint64_t ahead = 0;
	if (packet.type == PACKET_CYC) {
		clock_cyc(clock, packet.payload);
		walk->timekeeper.cycles += walk->flow.state == FLOW_PAUSED ? 0 : packet.payload;
		ahead = walk->flow.block
				->instructions; /* a CYC gives the time of the branch that follows it */
	} else if (packet.type == PACKET_MTC) {
		clock_mtc(clock, packet.payload);
		if (clock->has_crystal)
			make_up_for_lost_tick(walk);
	} else {
		take_rare(walk, packet);
		return;
	}
	if (likely(clock->tsc))
		set_time(walk, clock_nanoseconds(clock), ahead);
}
