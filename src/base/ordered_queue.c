#include "base/ordered_queue.h"

#include <signal.h>

/* The functions up to thread_pool_init() are called with the thread pool's lock held, and drop it to run a
 * step. */

static void finish_what_is_ready(struct ordered_queue *queue)
{
	struct thread_pool *pool = queue->pool;
	if (queue->finishing)
		return;
	queue->finishing = true;
	for (size_t slot; queue->worked[slot = queue->finished % queue->slot_count];) {
		pthread_mutex_unlock(&pool->lock);
		queue->steps.finish(queue->steps.context, slot);
		pthread_mutex_lock(&pool->lock);
		queue->worked[slot] = false;
		queue->finished++;
		pthread_cond_broadcast(&pool->changed);
	}
	queue->finishing = false;
}

/* A thread keeps its number, so that its scratch space stays in its CPU's cache. */
static size_t own_number(const struct thread_pool *pool)
{
	for (size_t i = 0; i < pool->threads.count; i++)
		if (pthread_equal(pool->threads.at[i], pthread_self()))
			return i + 1;
	return 0;
}

static void work_on_next(struct ordered_queue *queue)
{
	size_t slot = queue->started++ % queue->slot_count;
	size_t worker = own_number(queue->pool);
	pthread_mutex_unlock(&queue->pool->lock);
	queue->steps.work(queue->steps.context, slot, worker);
	pthread_mutex_lock(&queue->pool->lock);
	queue->worked[slot] = true;
	finish_what_is_ready(queue);
}

static void work_or_wait(struct thread_pool *pool, pthread_cond_t *condition)
{
	vector_each (queue, &pool->queues) {
		if ((*queue)->started < (*queue)->loaded) {
			work_on_next(*queue);
			return;
		}
	}
	pthread_cond_wait(condition, &pool->lock);
}

static void *serve(void *argument)
{
	struct thread_pool *pool = argument;
	pthread_mutex_lock(&pool->lock);
	while (!pool->is_stopping)
		work_or_wait(pool, &pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

void thread_pool_init(struct thread_pool *pool, unsigned size)
{
	*pool = (struct thread_pool){.size = size};
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->has_work, NULL);
	pthread_cond_init(&pool->changed, NULL);

	/* Signals from outside go to the first thread, which blocks them while it renames an output. */
	sigset_t outside, before;
	sigemptyset(&outside);
	sigaddset(&outside, SIGINT);
	sigaddset(&outside, SIGTERM);
	sigaddset(&outside, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &outside, &before);
	/* If a thread cannot be started, the others do its work. */
	pthread_mutex_lock(&pool->lock);
	for (pthread_t thread; pool->threads.count + 1 < size && !pthread_create(&thread, NULL, serve, pool);)
		vector_push(&pool->threads, thread);
	pthread_mutex_unlock(&pool->lock);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void thread_pool_deinit(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->is_stopping = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	vector_each (thread, &pool->threads)
		pthread_join(*thread, NULL);
	vector_free(&pool->threads);
	vector_free(&pool->queues);
	pthread_cond_destroy(&pool->has_work);
	pthread_cond_destroy(&pool->changed);
	pthread_mutex_destroy(&pool->lock);
}

void ordered_queue_init(struct ordered_queue *queue, struct thread_pool *pool, size_t slot_count,
			struct ordered_queue_steps steps)
{
	*queue = (struct ordered_queue){.pool = pool, .steps = steps, .slot_count = slot_count};
	queue->worked = allocate_zeroed(slot_count, sizeof *queue->worked);
	pthread_mutex_lock(&pool->lock);
	vector_push(&pool->queues, queue);
	pthread_mutex_unlock(&pool->lock);
}

void ordered_queue_drain(struct ordered_queue *queue, size_t left)
{
	pthread_mutex_lock(&queue->pool->lock);
	while (queue->loaded - queue->finished > left)
		work_or_wait(queue->pool, &queue->pool->changed);
	pthread_mutex_unlock(&queue->pool->lock);
}

size_t ordered_queue_next_slot(struct ordered_queue *queue)
{
	ordered_queue_drain(queue, queue->slot_count - 1);
	return queue->loaded % queue->slot_count;
}

/* Whether the first stage of the pipeline has an item that no thread has taken up. */
static bool others_have_work(const struct ordered_queue *queue)
{
	const struct ordered_queue *last = vector_last(&queue->pool->queues);
	return last != queue && last->started < last->loaded;
}

void ordered_queue_submit(struct ordered_queue *queue)
{
	pthread_mutex_lock(&queue->pool->lock);
	queue->loaded++;
	if (others_have_work(queue)) { /* then this item is best left to the CPU that has it in its cache */
		work_on_next(queue);
	} else {
		pthread_cond_signal(&queue->pool->has_work);
		pthread_cond_signal(&queue->pool->changed);
	}
	pthread_mutex_unlock(&queue->pool->lock);
}

void ordered_queue_deinit(struct ordered_queue *queue)
{
	struct thread_pool *pool = queue->pool;
	ordered_queue_drain(queue, 0);
	pthread_mutex_lock(&pool->lock);
	size_t kept = 0;
	vector_each (other, &pool->queues)
		if (*other != queue)
			pool->queues.at[kept++] = *other;
	pool->queues.count = kept;
	pthread_mutex_unlock(&pool->lock);
	free(queue->worked);
}

void ticket_lock_init(struct ticket_lock *ticket_lock)
{
	pthread_mutex_init(&ticket_lock->lock, NULL);
	for (size_t i = 0; i < COUNT_OF(ticket_lock->turns); i++)
		pthread_cond_init(&ticket_lock->turns[i], NULL);
	ticket_lock->next = 0;
}

void ticket_lock_enter(struct ticket_lock *ticket_lock, size_t number)
{
	pthread_mutex_lock(&ticket_lock->lock);
	while (ticket_lock->next != number)
		pthread_cond_wait(&ticket_lock->turns[number % COUNT_OF(ticket_lock->turns)],
				  &ticket_lock->lock);
}

void ticket_lock_leave(struct ticket_lock *ticket_lock)
{
	ticket_lock->next++;
	pthread_cond_broadcast(&ticket_lock->turns[ticket_lock->next % COUNT_OF(ticket_lock->turns)]);
	pthread_mutex_unlock(&ticket_lock->lock);
}

void ticket_lock_deinit(struct ticket_lock *ticket_lock)
{
	for (size_t i = 0; i < COUNT_OF(ticket_lock->turns); i++)
		pthread_cond_destroy(&ticket_lock->turns[i]);
	pthread_mutex_destroy(&ticket_lock->lock);
}
