/* Works for 2 ms of its own time, then sleeps for 48. */
#include <time.h>

static long own_time(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(void)
{
	for (int burst = 0; burst < 20; burst++) {
		for (long end = own_time() + 2000000; own_time() < end;)
			for (volatile int i = 0; i < 10000; i++)
				continue;
		nanosleep(&(struct timespec){0, 48000000}, NULL);
	}
	return 0;
}
