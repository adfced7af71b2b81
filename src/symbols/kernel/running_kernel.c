#include "symbols/kernel/running_kernel.h"

#include "base/file.h"

void running_kernel_init(struct running_kernel *kernel)
{
	*kernel = (struct running_kernel){0};
	pthread_mutex_init(&kernel->lock, NULL);
}

void running_kernel_deinit(struct running_kernel *kernel)
{
	if (kernel->read_ahead.pool)
		ordered_queue_deinit(&kernel->read_ahead);
	buffer_free(&kernel->text);
	kallsyms_free(&kernel->symbols);
	pthread_mutex_destroy(&kernel->lock);
}

static void read_symbols(struct running_kernel *kernel)
{
	if (read_whole(open_regular(RUNNING_KALLSYMS), &kernel->text))
		kallsyms_parse((char *)buffer_text(&kernel->text), &kernel->symbols);
	kallsyms_fill(&kernel->symbols, "", &kernel->symbols.own);
	kernel->is_read = true;
}

static void run_read_ahead(void *context, size_t slot UNUSED, size_t worker UNUSED)
{
	struct running_kernel *kernel = context;
	pthread_mutex_lock(&kernel->lock);
	if (!kernel->is_read)
		read_symbols(kernel);
	pthread_mutex_unlock(&kernel->lock);
}

static void end_read_ahead(void *context UNUSED, size_t slot UNUSED)
{
}

void running_kernel_read_ahead(struct running_kernel *kernel, struct thread_pool *pool)
{
	if (kernel->read_ahead.pool || !pool->threads.count)
		return;
	ordered_queue_init(&kernel->read_ahead, pool, 1,
			   (struct ordered_queue_steps){run_read_ahead, end_read_ahead, kernel});
	ordered_queue_submit(&kernel->read_ahead);
}

/* It waits on the lock, and not for the queue: that would run other work, which may need a lock that the
 * caller holds. */
void running_kernel_take(struct running_kernel *kernel, struct buffer *text, struct kallsyms *symbols)
{
	buffer_free(text);
	kallsyms_free(symbols);
	pthread_mutex_lock(&kernel->lock);
	if (!kernel->symbols.count)
		read_symbols(kernel);
	*text = kernel->text;
	*symbols = kernel->symbols;
	kernel->text = (struct buffer){0};
	kernel->symbols = (struct kallsyms){0};
	pthread_mutex_unlock(&kernel->lock);
}
