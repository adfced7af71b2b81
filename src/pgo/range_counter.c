#include "pgo/range_counter.h"

#include "symbols/code.h"

enum { MOST_SUSPENDED = 16 };

/* Stand-ins for `from`: the range was entered from untraced code, or it is not known from where. */
static const struct block from_outside, from_nowhere;

/* The branch that ends `from` went to `first`, and the code ran straight on to `last`. */
struct counted_range {
	const struct block *from, *first, *last;
	uint64_t count;
};

struct range_table {
	struct counted_range *slots;
	size_t count, capacity;
	char padding[64]; /* against sharing a cache line with the next worker */
};

struct suspended {
	struct counted_range range;
	bool is_cut; /* `last` has not run yet; otherwise it ran, and ended in a system call */
};

struct range_thread {
	const struct block *from; /* where the next branch range comes from, unless it resumes a range */
	VECTOR(struct suspended) suspended; /* innermost last */
};

static ALWAYS_INLINE struct counted_range *probe(const struct range_table *table,
						 const struct counted_range *range)
{
	for (uint64_t i =
		     hash_pair((uintptr_t)range->from + 3 * (uintptr_t)range->first, (uintptr_t)range->last);
	     ; i++) {
		struct counted_range *slot = &table->slots[i & (table->capacity - 1)];
		if (likely(slot->last == range->last && slot->from == range->from &&
			   slot->first == range->first) ||
		    !slot->count)
			return slot;
	}
}

static COLD void grow(struct range_table *table)
{
	struct range_table old = *table;
	table->capacity = MAX(2 * old.capacity, 1024);
	table->slots = allocate_zeroed(table->capacity, sizeof *table->slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].count)
			*probe(table, &old.slots[i]) = old.slots[i];
	free(old.slots);
}

static ALWAYS_INLINE void add(struct range_table *table, struct counted_range range)
{
	struct counted_range *slot = probe(table, &range);
	if (likely(slot->count)) {
		slot->count++;
		return;
	}
	*slot = (struct counted_range){range.from, range.first, range.last, 1};
	if (4 * ++table->count > table->capacity)
		grow(table);
}

static struct range_table *joined_table(struct range_counter *counter, bool is_cut)
{
	return &counter->tables[counter->worker_count + is_cut];
}

void range_counter_init(struct range_counter *counter, size_t worker_count, size_t thread_count)
{
	*counter =
		(struct range_counter){.tables = allocate_zeroed(worker_count + 2, sizeof *counter->tables),
				       .worker_count = worker_count,
				       .threads = allocate_zeroed(thread_count, sizeof *counter->threads),
				       .thread_count = thread_count};
	for (size_t i = 0; i < worker_count + 2; i++)
		grow(&counter->tables[i]);
	for (size_t i = 0; i < thread_count; i++)
		counter->threads[i].from = &from_nowhere;
}

void range_counter_deinit(struct range_counter *counter)
{
	for (size_t i = 0; counter->tables && i < counter->worker_count + 2; i++)
		free(counter->tables[i].slots);
	for (size_t i = 0; i < counter->thread_count; i++)
		vector_free(&counter->threads[i].suspended);
	free(counter->tables);
	free(counter->threads);
	map_free(&counter->gaps);
}

void range_counter_count(struct range_counter *counter, size_t worker, const struct branch_range *ranges,
			 size_t count)
{
	struct range_table *table = &counter->tables[worker];
	const struct block *from = NULL;
	for (const struct branch_range *range = ranges; range < ranges + count; range++) {
		bool branches = range_ends_in_branch(range);
		if (likely(from && branches))
			add(table, (struct counted_range){from, range->first, range->last, 1});
		from = branches ? range->last : NULL;
	}
}

/* Counts the suspended ranges as they stand, innermost first, until `count` remain. */
static void end_suspended(struct range_counter *counter, struct range_thread *thread, size_t count)
{
	while (thread->suspended.count > count) {
		const struct suspended *range = &thread->suspended.at[--thread->suspended.count];
		add(joined_table(counter, range->is_cut), range->range);
	}
}

static bool resumes_at(const struct suspended *range, const struct block *block)
{
	const struct block *last = range->range.last;
	return block->program == last->program &&
	       block->address == last->address + (range->is_cut ? 0 : last->size);
}

static struct counted_range begin_or_resume(struct range_counter *counter, struct range_thread *thread,
					    const struct branch_range *range)
{
	for (size_t i = thread->suspended.count; thread->from == &from_outside && i-- > 0;) {
		if (resumes_at(&thread->suspended.at[i], range->first)) {
			end_suspended(counter, thread, i + 1);
			const struct counted_range *before =
				&thread->suspended.at[--thread->suspended.count].range;
			return (struct counted_range){before->from, before->first, range->last, 1};
		}
	}
	return (struct counted_range){thread->from, range->first, range->last, 1};
}

static void suspend(struct range_counter *counter, struct range_thread *thread, struct suspended range)
{
	if (thread->suspended.count == MOST_SUSPENDED) {
		struct suspended *oldest = thread->suspended.at;
		add(joined_table(counter, oldest->is_cut), oldest->range);
		memmove(oldest, oldest + 1, --thread->suspended.count * sizeof *oldest);
	}
	vector_push(&thread->suspended, range);
}

static void join_range(struct range_counter *counter, struct range_thread *thread,
		       const struct branch_range *range)
{
	struct counted_range whole = begin_or_resume(counter, thread, range);
	if (range->ending == RANGE_ENDS_IN_BRANCH && range->last->kind != BLOCK_FAR_CALL)
		add(joined_table(counter, false), whole);
	else
		suspend(counter, thread, (struct suspended){whole, range->ending != RANGE_ENDS_IN_BRANCH});
	thread->from = range_ends_in_branch(range) ? range->last : &from_outside;
	if (range->ending != RANGE_IS_LOST)
		return;
	end_suspended(counter, thread, 0);
	thread->from = &from_nowhere;
	if (range->last->program)
		map_put(&counter->gaps, range->last->program->index, 0)->value++;
}

void range_counter_join(struct range_counter *counter, const struct thread *traced,
			const struct branch_range *ranges, size_t count)
{
	struct range_thread *thread = &counter->threads[traced->index];
	for (size_t i = 0; i < count;) {
		join_range(counter, thread, &ranges[i]);
		if (!range_ends_in_branch(&ranges[i++]))
			continue;
		while (i < count && range_ends_in_branch(&ranges[i]))
			i++;
		thread->from = ranges[i - 1].last;
	}
}

static uint64_t end_of_range(const struct counted_range *range, bool is_cut)
{
	const struct block *first = range->first, *last = range->last;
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

static void add_to_profiles(struct profiles *profiles, const struct counted_range *range, bool is_cut)
{
	struct profile *source = profiles_find(profiles, range->from->program);
	struct profile *profile = profiles_find(profiles, range->first->program);
	if (source && source != profile)
		profile_add_step(source, (struct step){block_branch_address(range->from), OUTSIDE, NOWHERE,
						       range->count});
	if (!profile)
		return;
	uint64_t from = source == profile ? block_branch_address(range->from) : OUTSIDE;
	struct step step = {range->from == &from_nowhere ? NOWHERE : from, range->first->address,
			    end_of_range(range, is_cut), range->count};
	if (step.from != NOWHERE || step.end != NOWHERE)
		profile_add_step(profile, step);
}

void range_counter_finish(struct range_counter *counter, const struct programs *programs,
			  struct profiles *profiles)
{
	for (size_t i = 0; i < counter->thread_count; i++)
		end_suspended(counter, &counter->threads[i], 0);
	for (struct range_table *table = counter->tables; table <= joined_table(counter, true); table++)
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
