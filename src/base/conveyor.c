#include "base/conveyor.h"

#include <signal.h>

/* The functions up to crew_init() are called with the crew's lock held, and drop it to run a step. */

static void finish_what_is_ready(struct conveyor *conveyor)
{
	struct crew *crew = conveyor->crew;
	if (conveyor->finishing)
		return;
	conveyor->finishing = true;
	for (size_t slot; conveyor->worked[slot = conveyor->finished % conveyor->slot_count];) {
		pthread_mutex_unlock(&crew->lock);
		conveyor->steps.finish(conveyor->steps.context, slot);
		pthread_mutex_lock(&crew->lock);
		conveyor->worked[slot] = false;
		conveyor->finished++;
		pthread_cond_broadcast(&crew->changed);
	}
	conveyor->finishing = false;
}

static void work_on_next(struct conveyor *conveyor)
{
	size_t slot = conveyor->started++ % conveyor->slot_count;
	size_t bench = conveyor->free_benches.at[--conveyor->free_benches.count];
	pthread_mutex_unlock(&conveyor->crew->lock);
	conveyor->steps.work(conveyor->steps.context, slot, bench);
	pthread_mutex_lock(&conveyor->crew->lock);
	conveyor->free_benches.at[conveyor->free_benches.count++] = bench;
	conveyor->worked[slot] = true;
	finish_what_is_ready(conveyor);
}

static void work_or_wait(struct crew *crew)
{
	vector_each (conveyor, &crew->conveyors) {
		if ((*conveyor)->started < (*conveyor)->loaded) {
			work_on_next(*conveyor);
			return;
		}
	}
	pthread_cond_wait(&crew->changed, &crew->lock);
}

static void *serve(void *argument)
{
	struct crew *crew = argument;
	pthread_mutex_lock(&crew->lock);
	while (!crew->dismissed)
		work_or_wait(crew);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

void crew_init(struct crew *crew, unsigned size)
{
	*crew = (struct crew){.size = size};
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->changed, NULL);

	/* Signals from outside go to the first thread, which can then hold them off. */
	sigset_t outside, before;
	sigemptyset(&outside);
	sigaddset(&outside, SIGINT);
	sigaddset(&outside, SIGTERM);
	sigaddset(&outside, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &outside, &before);
	/* A thread that cannot be had only costs time. */
	for (pthread_t thread; crew->threads.count + 1 < size && !pthread_create(&thread, NULL, serve, crew);)
		vector_push(&crew->threads, thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void crew_deinit(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	crew->dismissed = true;
	pthread_cond_broadcast(&crew->changed);
	pthread_mutex_unlock(&crew->lock);
	vector_each (thread, &crew->threads)
		pthread_join(*thread, NULL);
	vector_free(&crew->threads);
	vector_free(&crew->conveyors);
	pthread_cond_destroy(&crew->changed);
	pthread_mutex_destroy(&crew->lock);
}

void conveyor_init(struct conveyor *conveyor, struct crew *crew, size_t slot_count,
		   struct conveyor_steps steps)
{
	*conveyor = (struct conveyor){.crew = crew, .steps = steps, .slot_count = slot_count};
	conveyor->worked = allocate_zeroed(slot_count, sizeof *conveyor->worked);
	for (size_t bench = crew->size; bench--;)
		vector_push(&conveyor->free_benches, bench);
	pthread_mutex_lock(&crew->lock);
	vector_push(&crew->conveyors, conveyor);
	pthread_mutex_unlock(&crew->lock);
}

/* Works until at most `limit` items are on the conveyor. */
static void work_down_to(struct conveyor *conveyor, size_t limit)
{
	pthread_mutex_lock(&conveyor->crew->lock);
	while (conveyor->loaded - conveyor->finished > limit)
		work_or_wait(conveyor->crew);
	pthread_mutex_unlock(&conveyor->crew->lock);
}

size_t conveyor_next_slot(struct conveyor *conveyor)
{
	work_down_to(conveyor, conveyor->slot_count - 1);
	return conveyor->loaded % conveyor->slot_count;
}

void conveyor_load(struct conveyor *conveyor)
{
	pthread_mutex_lock(&conveyor->crew->lock);
	conveyor->loaded++;
	pthread_cond_signal(&conveyor->crew->changed);
	pthread_mutex_unlock(&conveyor->crew->lock);
}

void conveyor_drain(struct conveyor *conveyor)
{
	work_down_to(conveyor, 0);
}

void conveyor_deinit(struct conveyor *conveyor)
{
	struct crew *crew = conveyor->crew;
	conveyor_drain(conveyor);
	pthread_mutex_lock(&crew->lock);
	size_t kept = 0;
	vector_each (other, &crew->conveyors)
		if (*other != conveyor)
			crew->conveyors.at[kept++] = *other;
	crew->conveyors.count = kept;
	pthread_mutex_unlock(&crew->lock);
	vector_free(&conveyor->free_benches);
	free(conveyor->worked);
}

void turnstile_init(struct turnstile *turnstile)
{
	pthread_mutex_init(&turnstile->lock, NULL);
	pthread_cond_init(&turnstile->turned, NULL);
	turnstile->next = 0;
}

void turnstile_enter(struct turnstile *turnstile, size_t number)
{
	pthread_mutex_lock(&turnstile->lock);
	while (turnstile->next != number)
		pthread_cond_wait(&turnstile->turned, &turnstile->lock);
}

void turnstile_leave(struct turnstile *turnstile)
{
	turnstile->next++;
	pthread_cond_broadcast(&turnstile->turned);
	pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_deinit(struct turnstile *turnstile)
{
	pthread_cond_destroy(&turnstile->turned);
	pthread_mutex_destroy(&turnstile->lock);
}
