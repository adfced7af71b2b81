#include "trace/interpolation.h"

void interpolation_init(struct interpolation *interpolation, uint64_t time, double usual)
{
	*interpolation = (struct interpolation){.anchor.time = time, .usual = usual};
}

/* How many of `span` instructions from `start` on had run at a transfer. */
static int64_t progress_of(const struct transfer *transfer, uint64_t start, int64_t span)
{
	int64_t done = (int64_t)(transfer->time - start);
	return MIN(MAX(done, 0), span);
}

static void share_out_cycles(struct interpolation *interpolation, struct transfer *transfers, size_t count,
			     struct anchor next)
{
	int64_t span = (int64_t)(next.instructions - interpolation->anchor.instructions);
	double each =
		span ? (double)(uint32_t)(next.cycles - interpolation->anchor.cycles) / (double)span : 0;
	for (struct transfer *transfer = transfers + interpolation->timed; transfer < transfers + count;
	     transfer++) {
		if (transfer->kind == TRANSFER_CODE)
			continue;
		double since = each * (double)progress_of(transfer, interpolation->anchor.instructions, span);
		uint64_t cycles = interpolation->anchor.cycles + (uint64_t)(int64_t)since;
		transfer->cycles = (uint32_t)(cycles - interpolation->given.cycles);
		interpolation->given.cycles = cycles;
	}
}

/* Whether the thread was paused, for a time that the trace does not give, just before this transfer. A RESUME
 * that is the chunk's first transfer does not count: its pause came before the chunk's first timestamp, and
 * would otherwise be given a share of the time after it. */
static bool ends_wait(const struct transfer *transfers, const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_RESUME && transfer > transfers;
}

/* How the time between two anchors is shared out. */
struct shares {
	double each;  /* nanoseconds an instruction */
	int64_t span; /* instructions up to the next anchor */
	int64_t wait; /* nanoseconds for each pause */
};

/* `is_even` promises that there is no pause, and that all the transfers lie between the two anchors. With
 * `has_code`, the instructions of code are left to the next other transfer. */
static ALWAYS_INLINE void assign(struct interpolation *interpolation, struct transfer *transfers,
				 size_t count, struct shares shares, bool is_even, bool has_code)
{
	uint64_t start = interpolation->anchor.instructions, base = interpolation->anchor.time,
		 given = interpolation->given.instructions;
	for (struct transfer *transfer = transfers + interpolation->timed; transfer < transfers + count;
	     transfer++) {
		if (!is_even && shares.wait > 0 && ends_wait(transfers, transfer))
			base += (uint64_t)shares.wait;
		uint64_t instructions = transfer->time;
		int64_t done =
			is_even ? (int64_t)(instructions - start) : progress_of(transfer, start, shares.span);
		transfer->time = base + (uint64_t)(int64_t)(shares.each * (double)done);
		uint64_t counted = (instructions - given) & (has_code ? control_mask(transfer) : UINT64_MAX);
		transfer->instructions = (uint32_t)counted;
		given += counted;
	}
	interpolation->given.instructions = given;
}

/* Without code, an interval like that would have no transfers and teach nothing. Times must not depend on
 * whether code is reported. */
static bool are_only_code(const struct transfer *transfer, const struct transfer *end)
{
	while (transfer < end && transfer->kind == TRANSFER_CODE)
		transfer++;
	return transfer == end;
}

void interpolation_assign_times(struct interpolation *interpolation, struct transfer *transfers, size_t count,
				struct anchor next, bool is_waiting)
{
	enum { ENOUGH_TO_LEARN_FROM = 100, LONGEST = 52 /* bits that a double holds exactly */ };
	if (next.cycles)
		share_out_cycles(interpolation, transfers, count, next);

	uint64_t start = interpolation->anchor.instructions, base = interpolation->anchor.time;
	int64_t span = (int64_t)(next.instructions - start), wait = 0;
	double elapsed = (double)(int64_t)MIN(next.time - base, (uint64_t)1 << LONGEST);
	double each = span ? elapsed / (double)span : 0;
	unsigned resumes = 0;
	for (size_t i = interpolation->timed; interpolation->has_waited && i < count; i++)
		resumes += ends_wait(transfers, &transfers[i]);
	unsigned waits = resumes + is_waiting;
	if (waits) { /* take the code to have run at its usual pace, and the pauses to share the rest */
		each = MIN(each, interpolation->usual);
		wait = resumes ? (int64_t)((elapsed - each * (double)span) / waits) : 0;
	} else if (span >= ENOUGH_TO_LEARN_FROM &&
		   !are_only_code(transfers + interpolation->timed, transfers + count)) {
		interpolation->usual = each;
	}

	if (interpolation->counter) {
		double running = is_waiting ? each * (double)span : elapsed - (double)wait * resumes;
		block_counter_add_log(interpolation->counter,
				      (struct timed_code){start, span, each, (uint64_t)running});
	}
	if (count == interpolation->timed)
		return;

	struct shares shares = {each, span, wait};
	bool is_even = wait <= 0 && transfers[interpolation->timed].time >= start &&
		       transfers[count - 1].time <= next.instructions;
	if (unlikely(!is_even))
		assign(interpolation, transfers, count, shares, false, interpolation->counter);
	else if (interpolation->counter)
		assign(interpolation, transfers, count, shares, true, true);
	else
		assign(interpolation, transfers, count, shares, true, false);
	interpolation->timed = count;
	interpolation->has_waited = false;
}
