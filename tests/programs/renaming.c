/* Threads that change their names, and libraries that take each other's place: renaming LIBRARY... */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

static long cpu_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define WORKER(name)                                                                  \
	__attribute__((noinline)) void name(void)                                     \
	{                                                                             \
		for (long end = cpu_microseconds() + 8000; cpu_microseconds() < end;) \
			for (volatile int i = 0; i < 20000; i++)                      \
				continue;                                             \
	}

#ifdef PLUGIN
WORKER(PLUGIN)

void run(void)
{
	PLUGIN();
}
#else
WORKER(parse)
WORKER(compile)

static void *work(void *name)
{
	parse(); /* under the name that it inherited */
	pthread_setname_np(pthread_self(), name);
	compile();
	return NULL;
}

int main(int count, char **arguments)
{
	pthread_t threads[2];
	pthread_create(&threads[0], NULL, work, "worker 1");
	pthread_setname_np(pthread_self(), "starter");
	pthread_create(&threads[1], NULL, work, "worker:2");
	parse();
	for (int i = 1; i < count; i++) {
		void *library = dlopen(arguments[i], RTLD_NOW);
		pthread_setname_np(pthread_self(), i % 2 ? "odd" : "even");
		((void (*)(void))dlsym(library, "run"))();
		dlclose(library);
	}
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
#endif
