/* dense_calls THREADS REQUESTS: threads that do little but call, and make a system call between requests. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

__attribute__((noinline)) static void leaf(void)
{
	__asm__ volatile("");
}

__attribute__((noinline)) static void step(void)
{
	leaf();
	leaf();
	__asm__ volatile("");
}

static void *serve(void *requests)
{
	for (long left = *(long *)requests; left; left--) {
		for (volatile int i = 0; i < 200; i++)
			step();
		getppid();
	}
	return NULL;
}

int main(int count, char **words)
{
	static pthread_t threads[MOST_THREADS];
	long thread_count = count == 3 ? strtol(words[1], NULL, 10) : 0;
	if (thread_count < 1 || thread_count > MOST_THREADS)
		return 2;
	long requests = strtol(words[2], NULL, 10);
	for (long i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, serve, &requests))
			return 1;
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
