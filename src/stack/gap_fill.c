#include "stack/gap_fill.h"

#include <math.h>

/* Both count transfers. MOST_COMPARED bounds the time that one gap takes in a tight loop, where every place
 * matches. */
enum { LONGEST_FILL = 1024, MOST_COMPARED = 1 << 17 };

enum { MOST_RETURNS_CHECKED = 32, MOST_WIDENINGS = 8 };

struct search {
	const struct transfer *first, *end; /* where to look */
	const struct transfers *before;
	const struct transfer *after[GAP_CONTEXT];
	size_t after_count;
	const struct frames *frames;
	uint64_t returns[MOST_RETURNS_CHECKED]; /* after the gap, to the frames that were open at its end */
	size_t return_count;
	double duration; /* of the gap, as far as the trace's clock can tell */
	size_t compared;

	double best_score; /* 0 before any */
	const struct transfer *best_start, *best_end;
};

/* A run of transfers that equals one side of the gap. */
struct match {
	size_t length;
	double lag; /* how much later than its counterpart its far end is */
};

/* Other kinds of transfer depend on which outputs are wanted, or on when an untraced interrupt came, so they
 * would spoil a match. */
static bool is_compared(const struct transfer *transfer)
{
	return transfer->kind <= TRANSFER_JUMP || transfer->kind == TRANSFER_ENTER ||
	       transfer->kind == TRANSFER_EXIT ||
	       (transfer->kind == TRANSFER_PAUSE && transfer->detail == PAUSE_SYSCALL);
}

static bool is_break(const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_GAP || transfer->kind == TRANSFER_HOLE;
}

static bool are_alike(const struct transfer *a, const struct transfer *b)
{
	return a->address == b->address && a->function == b->function && a->kind == b->kind;
}

static double time_between(const struct transfer *from, const struct transfer *to)
{
	return (double)(int64_t)(to->time - from->time);
}

void gap_fill_keep_context(struct transfers *before, const struct transfer *first, const struct transfer *gap)
{
	before->count = 0;
	while (gap > first && before->count < GAP_CONTEXT && !is_break(--gap))
		if (is_compared(gap))
			vector_push(before, *gap);
}

static struct match match_after(struct search *search, const struct transfer *at)
{
	struct match match = {0};
	for (; at < search->end && match.length < search->after_count && !is_break(at); at++) {
		if (!is_compared(at))
			continue;
		if (!are_alike(at, search->after[match.length]))
			break;
		match.lag = time_between(search->after[match.length++], at);
	}
	search->compared += match.length;
	return match;
}

/* `end` is just past the run. */
static struct match match_before(struct search *search, const struct transfer *end)
{
	struct match match = {0};
	while (end > search->first && match.length < search->before->count && !is_break(--end)) {
		if (!is_compared(end))
			continue;
		if (!are_alike(end, &search->before->at[match.length]))
			break;
		match.lag = time_between(&search->before->at[match.length++], end);
	}
	search->compared += match.length;
	return match;
}

static bool enters_frame(const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_CALL || transfer->kind == TRANSFER_ENTER;
}

static bool leaves_frame(const struct transfer *transfer)
{
	return transfer->kind == TRANSFER_RETURN || transfer->kind == TRANSFER_EXIT;
}

/* The transfer that leaves the frame which `at` is in, or NULL if the trace or the stack breaks off first. */
static const struct transfer *end_of_frame(const struct transfer *at, const struct transfer *end)
{
	for (size_t entered = 0; at < end && !is_break(at) && at->kind != TRANSFER_STACK_LOAD; at++) {
		if (leaves_frame(at) && !entered)
			return at;
		entered += (size_t)(enters_frame(at) - leaves_frame(at));
	}
	return NULL;
}

static void find_returns(struct search *search, const struct transfer *at)
{
	for (; search->return_count < MOST_RETURNS_CHECKED && (at = end_of_frame(at, search->end)); at++)
		search->returns[search->return_count++] = at->address;
}

/* The stack while a fill is tried on it. */
struct trial {
	const struct frames *frames;
	size_t kept; /* of those; 0 once it is unknown where they would return to */
	size_t entered;
	uint64_t return_addresses[LONGEST_FILL];
};

static bool may_return_to(struct trial *trial, uint64_t address)
{
	if (trial->entered)
		return trial->return_addresses[--trial->entered] == address;
	const struct frame *top = trial->kept > 1 ? &trial->frames->at[trial->kept - 1] : NULL;
	if (!top || !top->return_address || top->flags & (FRAME_IS_HANDLER | FRAME_LOADED_STACK)) {
		trial->kept = 0;
		return true;
	}
	trial->kept -= 1 + is_system_call_slice(top - 1, top);
	return top->return_address == address;
}

/* Whether the returns within a fill, and then those after the gap, all go where their frames would. */
static bool fits_frames(struct search *search, const struct transfer *at, const struct transfer *end)
{
	struct trial trial;
	trial.frames = search->frames;
	trial.kept = search->frames->count;
	trial.entered = 0;
	search->compared += (size_t)(end - at);
	for (; at < end; at++) {
		if (enters_frame(at))
			trial.return_addresses[trial.entered++] = at->address;
		else if (at->kind == TRANSFER_STACK_LOAD)
			trial.kept = trial.entered = 0;
		else if (leaves_frame(at) && !may_return_to(&trial, at->address))
			return false;
	}
	for (size_t i = 0; i < search->return_count; i++)
		if (!may_return_to(&trial, search->returns[i]))
			return false;
	return true;
}

/* Times are compared at the far ends, since those next to a gap are poorly known. A length that is off by a
 * quarter of the gap's halves the score. */
static double score_of(const struct search *search, struct match before, struct match after)
{
	return (double)(before.length * after.length) *
	       exp2(-4 * fabs(after.lag - before.lag) / search->duration);
}

static void try_starts(struct search *search, const struct transfer *end)
{
	struct match after = match_after(search, end);
	if ((double)(search->before->count * after.length) <= search->best_score)
		return;
	const struct transfer *earliest = end - MIN(end - search->first, LONGEST_FILL);
	for (const struct transfer *start = end; start > earliest && !is_break(start - 1); start--) {
		search->compared++;
		if (time_between(start, end) > 4 * search->duration)
			return;
		if (!are_alike(start - 1, search->before->at))
			continue;
		struct match before = match_before(search, start);
		if ((double)(before.length * after.length) <= search->best_score)
			continue;
		double score = score_of(search, before, after);
		if (score > search->best_score && (!search->frames || fits_frames(search, start, end))) {
			search->best_score = score;
			search->best_start = start;
			search->best_end = end;
		}
	}
}

static bool undoes(const struct transfer *later, const struct transfer *earlier,
		   const struct recording *recording)
{
	if (later->kind == TRANSFER_RESUME)
		return earlier->kind == TRANSFER_PAUSE &&
		       is_resumption(earlier->address, later->address, recording);
	bool is_pair = (earlier->kind == TRANSFER_CALL && later->kind == TRANSFER_RETURN) ||
		       (earlier->kind == TRANSFER_ENTER && later->kind == TRANSFER_EXIT);
	return is_pair && earlier->address == later->address && !(earlier->flags & TO_UNWIND_HELPER);
}

static void add_to_fill(struct transfers *fill, const struct transfer *transfer,
			const struct recording *recording)
{
	struct transfer *last = fill->count ? &vector_last(fill) : NULL;
	if (last && undoes(transfer, last, recording)) {
		fill->count--;
	} else if (last && transfer->kind == TRANSFER_JUMP &&
		   (last->kind == TRANSFER_CALL || last->kind == TRANSFER_ENTER)) {
		last->function = transfer->function;
		last->flags = transfer->flags | (last->flags & TO_UNWIND_HELPER);
	} else if (transfer->kind <= TRANSFER_RESUME && transfer->kind != TRANSFER_NONE) {
		vector_push(fill, *transfer);
	}
}

/* Appends to `fill`. */
static bool find_like_place(struct transfers *fill, const struct transfers *before,
			    const struct frames *frames, struct upcoming_transfers upcoming,
			    const struct recording *recording)
{
	const struct transfer *next = upcoming.next;
	struct search search = {.first = next - MIN(next - upcoming.first, GAP_SEARCH_REACH),
				.end = next + MIN(upcoming.end - next, GAP_SEARCH_REACH),
				.before = before,
				.frames = frames};
	for (const struct transfer *at = next;
	     at < search.end && search.after_count < GAP_CONTEXT && !is_break(at); at++)
		if (is_compared(at))
			search.after[search.after_count++] = at;
	if (!before->count || !search.after_count)
		return false;
	search.duration = MAX(time_between(before->at, search.after[0]), 1);

	if (frames)
		find_returns(&search, next);

	/* The nearest places come first. */
	double good_enough = 0.7 * (double)(before->count * search.after_count);
	for (ptrdiff_t distance = 1; distance < GAP_SEARCH_REACH && search.compared < MOST_COMPARED &&
				     search.best_score < good_enough;
	     distance++) {
		if (distance < search.end - next && are_alike(next + distance, search.after[0]))
			try_starts(&search, next + distance);
		if (distance <= next - search.first && are_alike(next - distance, search.after[0]))
			try_starts(&search, next - distance);
	}
	for (const struct transfer *at = search.best_start; at < search.best_end; at++)
		add_to_fill(fill, at, recording);
	return search.best_start;
}

/* Moves the gap's start back to just before the innermost call, and adds that call's return to `fill`. */
static bool widen_start(struct transfers *before, struct frames *frames, struct transfers *fill)
{
	for (size_t i = 0, left = 0; i + 1 < before->count; i++) {
		const struct transfer *at = &before->at[i];
		if (!enters_frame(at) || left) {
			left += (size_t)(leaves_frame(at) - enters_frame(at));
			continue;
		}
		if (at->kind != TRANSFER_CALL ||
		    (frames && (frames->count < 2 || vector_last(frames).return_address != at->address)))
			return false;
		if (frames)
			frames->count--;
		vector_push(fill, (struct transfer){.address = at->address,
						    .function = at[1].function,
						    .kind = TRANSFER_RETURN});
		before->at += i + 1;
		before->count -= i + 1;
		return true;
	}
	return false;
}

/* Moves the gap's end on to just after the innermost function returns, and gives that function's call. It
 * stops at a pause, after which a signal handler may return without having been called. */
static bool widen_end(struct upcoming_transfers *upcoming, struct transfer *call)
{
	const struct transfer *next = upcoming->next, *end = next;
	while (end < upcoming->end && end - next < GAP_CONTEXT && end->kind != TRANSFER_PAUSE)
		end++;
	const struct transfer *last = end_of_frame(next, end);
	if (!last || last->kind != TRANSFER_RETURN)
		return false;
	*call = (struct transfer){
		.address = last->address, .function = next[-1].function, .kind = TRANSFER_CALL};
	upcoming->next = last + 1;
	return true;
}

/* What ran next to the gap may be rare, as when a symbol is first bound, while its callers are not. So where
 * no place is like it, the gap is widened by a frame on each side. */
bool gap_fill_find(struct transfers *fill, const struct transfers *before, const struct frames *frames,
		   struct upcoming_transfers upcoming, const struct recording *recording)
{
	struct transfers earlier = *before;
	struct frames outer = frames ? *frames : (struct frames){0}, *known = frames ? &outer : NULL;
	struct transfer calls[MOST_WIDENINGS];
	size_t call_count = 0;
	fill->count = 0;
	for (size_t widenings = 0; !find_like_place(fill, &earlier, known, upcoming, recording);
	     widenings++) {
		bool has_new_start = widenings < MOST_WIDENINGS && widen_start(&earlier, known, fill);
		bool has_new_end = widenings < MOST_WIDENINGS && widen_end(&upcoming, &calls[call_count]);
		call_count += has_new_end;
		if (!has_new_start && !has_new_end) {
			fill->count = 0;
			return false;
		}
	}
	while (call_count--)
		vector_push(fill, calls[call_count]);
	return true;
}
