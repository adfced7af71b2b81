/* Sleeps, contends for a lock and syncs a file. Prints each function's wall and CPU time, as it measured
 * them. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void burn(long milliseconds)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static void nap(void)
{
	usleep(200000);
}

static void compute(void)
{
	burn(100);
}

static void contend(void)
{
	pthread_mutex_lock(&lock);
	burn(10);
	usleep(5000);
	pthread_mutex_unlock(&lock);
}

static void save(void)
{
	static char block[1 << 14];
	int file = open("saved", O_WRONLY | O_CREAT, 0600);
	for (long end = now(CLOCK_MONOTONIC) + 100000000; now(CLOCK_MONOTONIC) < end;)
		if (pwrite(file, block, sizeof block, 0) < 0 || fsync(file) < 0 || usleep(2000) < 0)
			break;
	close(file);
}

/* Reading the CPU time is a system call that often ends in a preemption, so it lies outside the wall time. */
static void measure(const char *name, void (*function)(void))
{
	long cpu = now(CLOCK_THREAD_CPUTIME_ID);
	long wall = now(CLOCK_MONOTONIC);
	function();
	wall = now(CLOCK_MONOTONIC) - wall;
	printf("%s %ld %ld\n", name, wall, now(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

static void *work(void *unused)
{
	for (int i = 0; i < ROUNDS; i++)
		measure("contend", contend);
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];
	measure("nap", nap);
	measure("compute", compute);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	measure("save", save);
	return 0;
}
