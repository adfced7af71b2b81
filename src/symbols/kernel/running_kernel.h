/* This machine's /proc/kallsyms. The kernel takes longer to print it than most recordings take to index,
 * so the thread pool can read it ahead. */
#pragma once

#include "base/buffer.h"
#include "base/ordered_queue.h"
#include "symbols/kernel/kallsyms.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

struct running_kernel {
	struct ordered_queue read_ahead; /* its pool is set once the read is queued */
	pthread_mutex_t lock;
	_Atomic bool is_read;
	struct buffer text;
	struct kallsyms symbols;
};

void running_kernel_init(struct running_kernel *);

/* Before the thread pool's end. */
void running_kernel_deinit(struct running_kernel *);

void running_kernel_read_ahead(struct running_kernel *, struct thread_pool *);

/* Whether running_kernel_take() would have to wait for the thread pool. */
static inline bool running_kernel_is_coming(const struct running_kernel *kernel)
{
	return kernel->read_ahead.pool && !kernel->is_read;
}

/* Replaces the symbols, and the text that they point into. */
void running_kernel_take(struct running_kernel *, struct buffer *text, struct kallsyms *);
