#include "timeline/overview.h"

#include "base/heap.h"

const struct thread *overview_waker(const struct overview *overview, const struct thread *thread,
				    const struct wait *wait)
{
	if (!wait->waker || wait->is_woken_by_interrupt || wait->state == WAIT_NEW ||
	    wait->end - wait->start < overview->shortest)
		return NULL;
	const struct thread *waker = overview->set->threads.at[wait->waker - 1];
	bool is_shown = selection_of_wait(overview->selection, thread, wait).end == wait->end &&
			selection_has_moment(overview->selection, waker, wait->woken);
	return is_shown && waker->tid && waker != thread ? waker : NULL;
}

char *overview_arrow_label(const struct thread *other, uint64_t time, bool is_head)
{
	return format_text("%s %s %d", is_head ? "[woken by]" : "[wakes]", thread_name_at(other, time),
			   other->tid);
}

struct interval *overview_lifetimes(const struct recording_set *set)
{
	struct interval *lifetimes = allocate_zeroed(set->threads.count + 1, sizeof *lifetimes);
	for (size_t i = 0; i < set->threads.count; i++)
		lifetimes[i] = (struct interval){set->threads.at[i]->born, set->threads.at[i]->exited};
	vector_each (thread, &set->threads) {
		uint64_t *end = &lifetimes[(*thread)->process->first_thread->index].end;
		*end = *end && (*thread)->exited ? MAX(*end, (*thread)->exited) : 0;
	}
	return lifetimes;
}

const struct process *overview_parent(const struct process *process)
{
	const struct thread *parent = process->first_thread ? process->first_thread->parent : NULL;
	return parent && parent->process != process ? parent->process : NULL;
}

static int by_start(const void *left, const void *right)
{
	const struct process_bar *a = left, *b = right;
	return a->shown.start != b->shown.start ? COMPARE(a->shown.start, b->shown.start)
						: COMPARE(a->process->index, b->process->index);
}

/* A bar nests in its parent's if it fits there beside its siblings, as cc1 and as do in cc. Any other takes a
 * track that is free. */
static void assign_tracks(struct process_bars *bars, size_t process_count)
{
	struct room {
		struct interval left; /* in a process's bar, for further children */
		uint32_t track;
	};
	AUTO_FREE struct room *rooms = allocate_zeroed(process_count + 1, sizeof *rooms);
	struct heap busy = {0};
	vector_each (bar, bars) {
		struct room *room = &rooms[bar->parent ? bar->parent->index : process_count];
		if (bar->shown.start >= room->left.start && bar->shown.end <= room->left.end) {
			bar->track = room->track;
			room->left.start = bar->shown.end;
		} else {
			bool has_free = busy.count && busy.at[0].key <= bar->shown.start;
			bar->track = has_free ? (uint32_t)heap_pop(&busy).tie_break : bars->track_count++;
			heap_push(&busy, (struct heap_item){.key = bar->shown.end, .tie_break = bar->track});
		}
		rooms[bar->process->index] = (struct room){bar->shown, bar->track};
	}
	vector_free(&busy);
}

static struct interval shown_part(const struct selection *selection, const struct thread *thread,
				  struct interval life)
{
	struct interval recorded = thread->recording->schedule.span;
	struct interval shown = {MAX(MAX(life.start, recorded.start), selection->from),
				 MIN(MIN(life.end ? life.end : UINT64_MAX, recorded.end), selection->to)};
	bool is_selected = (life.start || life.end) && thread->recording->first_time &&
			   shown.start < shown.end && selection_has_thread_at(selection, thread, shown.end);
	return is_selected ? shown : (struct interval){0};
}

struct process_bars overview_processes(const struct overview *overview)
{
	struct process_bars bars = {0};
	AUTO_FREE struct interval *lifetimes = overview_lifetimes(overview->set);
	bool has_fork = false;
	vector_each (process, &overview->set->processes) {
		const struct thread *first = (*process)->first_thread;
		struct interval shown =
			first ? shown_part(overview->selection, first, lifetimes[first->index])
			      : (struct interval){0};
		if (!shown.end || shown.end - shown.start < overview->shortest)
			continue;
		vector_push(&bars, (struct process_bar){*process, overview_parent(*process), shown});
		has_fork |= vector_last(&bars).parent != NULL;
	}
	if (!has_fork || bars.count < 2)
		bars.count = 0;
	vector_sort(&bars, by_start);
	assign_tracks(&bars, overview->set->processes.count);
	return bars;
}
