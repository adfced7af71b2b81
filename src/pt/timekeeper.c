#include "pt/timekeeper.h"

/* Until the trace shows the real pace. Without timing packets, an instruction stands for a nanosecond. */
static const double first_guess_of_pace = 0.3;

void timekeeper_init(struct timekeeper *keeper, const struct chunk_place *place)
{
	const struct trace_settings *settings = &place->recording->trace;
	*keeper = (struct timekeeper){.place = place, .turn_end = UINT64_MAX};
	clock_init(&keeper->clock, settings, place->stream->tsc_reference);
	pace_init(&keeper->pace, place->time, settings->has_time ? first_guess_of_pace : 1);
}

static ALWAYS_INLINE void anchor(struct timekeeper *keeper, struct flow *flow, uint64_t time, uint64_t ahead)
{
	struct anchor next = {time, flow->instructions + ahead, keeper->cycles};
	struct transfer *transfers = flow->chunk->transfers.at;
	bool is_waiting = flow->state != FLOW_FOLLOWING;
	/* The clock may next be read long after the thread has left the CPU. */
	if (unlikely(time > keeper->turn_end) && is_waiting)
		pace_anchor(&keeper->pace, transfers, flow_transfer_count(flow),
			    (struct anchor){keeper->turn_end, next.instructions, next.cycles}, true);
	pace_anchor(&keeper->pace, transfers, flow_transfer_count(flow), next, is_waiting);
}

void timekeeper_take(struct timekeeper *keeper, struct flow *flow, struct packet packet)
{
	struct clock *clock = &keeper->clock;
	uint64_t ahead = 0;
	if (!clock->settings->has_time)
		return;
	if (packet.type == PACKET_CYC) {
		clock_cyc(clock, packet.payload);
		keeper->cycles += flow->state == FLOW_PAUSED ? 0 : packet.payload;
		ahead = flow->block->instructions; /* it times the branch to come */
	} else if (packet.type == PACKET_MTC) {
		clock_mtc(clock, packet.payload);
	} else if (packet.type == PACKET_TSC) {
		clock_tsc(clock, packet.payload);
	} else {
		(packet.type == PACKET_TMA ? clock_tma : clock_cbr)(clock, packet.payload);
		return;
	}
	if (likely(clock->tsc))
		anchor(keeper, flow, clock_nanoseconds(clock), ahead);
}

static void end_stretch(struct flow *flow)
{
	struct chunk *chunk = flow->chunk;
	flow->settled = flow_transfer_count(flow);
	if (!chunk->stretches.count)
		return;
	struct stretch *last = &vector_last(&chunk->stretches);
	last->count = flow->settled - last->first;
	last->leg_count = chunk->legs.count - last->first_leg;
	chunk->stretches.count -= !last->count;
}

void timekeeper_find_thread(struct timekeeper *keeper, struct flow *flow)
{
	const struct recording *recording = keeper->place->recording;
	const struct trace_stream *stream = keeper->place->stream;
	struct chunk *chunk = flow->chunk;
	bool has_time = recording->trace.has_time;
	uint64_t now = has_time ? keeper->pace.anchor.time : UINT64_MAX;
	const struct turn *turn = has_time ? recording_turn(recording, stream->cpu, now) : NULL;
	const struct thread *thread =
		turn ? turn->thread : recording_thread(recording, stream->tid, stream->cpu, now);

	bool may_have_migrated = stream->cpu >= 0 && !recording->has_switches;
	if (!chunk->stretches.count || turn != keeper->turn || may_have_migrated) {
		end_stretch(flow);
		vector_push(&chunk->stretches, (struct stretch){thread, has_time ? now : 0, flow->settled, 0,
								chunk->legs.count, 0});
	}
	keeper->turn = turn;
	keeper->turn_end = turn ? turn->end : UINT64_MAX;
	keeper->pace.resumes += has_time && !recording->trace.has_cycles && flow_transfer_count(flow);
	finder_set_view(flow->finder,
			(struct code_view){space_view_at(thread->process->space, now),
					   space_view_at(recording->kernel, now), flow->finder->view.mode});
}

void timekeeper_finish(struct timekeeper *keeper, struct flow *flow)
{
	anchor(keeper, flow, pace_estimate(&keeper->pace, flow->instructions), 0);
	flow_end_leg(flow, LEG_STOPS);
	end_stretch(flow);
	flow->chunk->transfers.count = flow_transfer_count(flow);
}
