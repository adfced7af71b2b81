#include "profile/leg_counter.h"

#include "profile/code.h"

enum { MOST_SUSPENDED = 16 };

/* Stand for a branch from code that is not traced, and for none. */
static const struct block from_outside, from_nowhere;

/* The branch that ends `from` went to `first`, and the code ran straight on to `last`. */
struct counted_leg {
	const struct block *from, *first, *last;
	uint64_t count;
};

struct leg_table {
	struct counted_leg *slots;
	size_t count, capacity;
	char padding[64]; /* against sharing a cache line with the next bench */
};

struct suspended {
	struct counted_leg leg;
	bool is_cut; /* it waits before `last`, and not after */
};

struct leg_thread {
	const struct block *from;	    /* where the next leg comes from, unless it resumes a range */
	VECTOR(struct suspended) suspended; /* innermost last */
};

static ALWAYS_INLINE struct counted_leg *probe(const struct leg_table *table, const struct counted_leg *leg)
{
	for (uint64_t i = hash_pair((uintptr_t)leg->from + 3 * (uintptr_t)leg->first, (uintptr_t)leg->last);;
	     i++) {
		struct counted_leg *slot = &table->slots[i & (table->capacity - 1)];
		if (likely(slot->last == leg->last && slot->from == leg->from && slot->first == leg->first) ||
		    !slot->count)
			return slot;
	}
}

static COLD void grow(struct leg_table *table)
{
	struct leg_table old = *table;
	table->capacity = MAX(2 * old.capacity, 1024);
	table->slots = allocate_zeroed(table->capacity, sizeof *table->slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].count)
			*probe(table, &old.slots[i]) = old.slots[i];
	free(old.slots);
}

static ALWAYS_INLINE void add(struct leg_table *table, struct counted_leg leg)
{
	struct counted_leg *slot = probe(table, &leg);
	if (likely(slot->count)) {
		slot->count++;
		return;
	}
	*slot = (struct counted_leg){leg.from, leg.first, leg.last, 1};
	if (4 * ++table->count > table->capacity)
		grow(table);
}

static struct leg_table *joined_table(struct leg_counter *counter, bool is_cut)
{
	return &counter->tables[counter->bench_count + is_cut];
}

void leg_counter_init(struct leg_counter *counter, size_t bench_count, size_t thread_count)
{
	*counter = (struct leg_counter){.tables = allocate_zeroed(bench_count + 2, sizeof *counter->tables),
					.bench_count = bench_count,
					.threads = allocate_zeroed(thread_count, sizeof *counter->threads),
					.thread_count = thread_count};
	for (size_t i = 0; i < bench_count + 2; i++)
		grow(&counter->tables[i]);
	for (size_t i = 0; i < thread_count; i++)
		counter->threads[i].from = &from_nowhere;
}

void leg_counter_deinit(struct leg_counter *counter)
{
	for (size_t i = 0; counter->tables && i < counter->bench_count + 2; i++)
		free(counter->tables[i].slots);
	for (size_t i = 0; i < counter->thread_count; i++)
		vector_free(&counter->threads[i].suspended);
	free(counter->tables);
	free(counter->threads);
	map_free(&counter->gaps);
}

void leg_counter_count(struct leg_counter *counter, size_t bench, const struct leg *legs, size_t count)
{
	struct leg_table *table = &counter->tables[bench];
	const struct block *from = NULL;
	for (const struct leg *leg = legs; leg < legs + count; leg++) {
		bool branches = leg_branches(leg);
		if (likely(from && branches))
			add(table, (struct counted_leg){from, leg->first, leg->last, 1});
		from = branches ? leg->last : NULL;
	}
}

/* Ends the suspended ranges until `count` remain. */
static void give_up(struct leg_counter *counter, struct leg_thread *thread, size_t count)
{
	while (thread->suspended.count > count) {
		const struct suspended *range = &thread->suspended.at[--thread->suspended.count];
		add(joined_table(counter, range->is_cut), range->leg);
	}
}

static bool resumes_at(const struct suspended *range, const struct block *block)
{
	const struct block *last = range->leg.last;
	return block->program == last->program &&
	       block->address == last->address + (range->is_cut ? 0 : last->size);
}

static struct counted_leg begin_or_resume(struct leg_counter *counter, struct leg_thread *thread,
					  const struct leg *leg)
{
	for (size_t i = thread->suspended.count; thread->from == &from_outside && i-- > 0;) {
		if (resumes_at(&thread->suspended.at[i], leg->first)) {
			give_up(counter, thread, i + 1);
			const struct counted_leg *before =
				&thread->suspended.at[--thread->suspended.count].leg;
			return (struct counted_leg){before->from, before->first, leg->last, 1};
		}
	}
	return (struct counted_leg){thread->from, leg->first, leg->last, 1};
}

static void suspend(struct leg_counter *counter, struct leg_thread *thread, struct suspended range)
{
	if (thread->suspended.count == MOST_SUSPENDED) {
		struct suspended *oldest = thread->suspended.at;
		add(joined_table(counter, oldest->is_cut), oldest->leg);
		memmove(oldest, oldest + 1, --thread->suspended.count * sizeof *oldest);
	}
	vector_push(&thread->suspended, range);
}

static void join_leg(struct leg_counter *counter, struct leg_thread *thread, const struct leg *leg)
{
	struct counted_leg whole = begin_or_resume(counter, thread, leg);
	if (leg->ending == LEG_BRANCHES && leg->last->kind != BLOCK_FAR_CALL)
		add(joined_table(counter, false), whole);
	else
		suspend(counter, thread, (struct suspended){whole, leg->ending != LEG_BRANCHES});
	thread->from = leg_branches(leg) ? leg->last : &from_outside;
	if (leg->ending != LEG_IS_LOST)
		return;
	give_up(counter, thread, 0);
	thread->from = &from_nowhere;
	if (leg->last->program)
		map_put(&counter->gaps, leg->last->program->index, 0)->value++;
}

void leg_counter_join(struct leg_counter *counter, const struct thread *traced, const struct leg *legs,
		      size_t count)
{
	struct leg_thread *thread = &counter->threads[traced->index];
	for (size_t i = 0; i < count;) {
		join_leg(counter, thread, &legs[i]);
		if (!leg_branches(&legs[i++]))
			continue;
		while (i < count && leg_branches(&legs[i]))
			i++;
		thread->from = legs[i - 1].last;
	}
}

static uint64_t end_of_range(const struct counted_leg *leg, bool is_cut)
{
	const struct block *first = leg->first, *last = leg->last;
	if (first->program != last->program || first->address > last->address || (is_cut && first == last))
		return NOWHERE;
	if (!is_cut)
		return block_branch_address(last);
	struct code_reader code;
	code_reader_init(&code, first->program);
	uint64_t end = code_last_before(&code, first->address, last->address);
	code_reader_deinit(&code);
	return end;
}

static void add_to_profiles(struct profiles *profiles, const struct counted_leg *leg, bool is_cut)
{
	struct profile *source = profiles_find(profiles, leg->from->program);
	struct profile *profile = profiles_find(profiles, leg->first->program);
	if (source && source != profile)
		profile_add_step(
			source, (struct step){block_branch_address(leg->from), OUTSIDE, NOWHERE, leg->count});
	if (!profile)
		return;
	uint64_t from = source == profile ? block_branch_address(leg->from) : OUTSIDE;
	struct step step = {leg->from == &from_nowhere ? NOWHERE : from, leg->first->address,
			    end_of_range(leg, is_cut), leg->count};
	if (step.from != NOWHERE || step.end != NOWHERE)
		profile_add_step(profile, step);
}

void leg_counter_finish(struct leg_counter *counter, const struct programs *programs,
			struct profiles *profiles)
{
	for (size_t i = 0; i < counter->thread_count; i++)
		give_up(counter, &counter->threads[i], 0);
	for (struct leg_table *table = counter->tables; table <= joined_table(counter, true); table++)
		for (size_t i = 0; i < table->capacity; i++)
			if (table->slots[i].count)
				add_to_profiles(profiles, &table->slots[i],
						table == joined_table(counter, true));
	map_each (gaps, &counter->gaps) {
		struct profile *profile = profiles_find(profiles, programs->all.at[gaps->first]);
		if (profile)
			profile->gap_total += gaps->value;
	}
}
