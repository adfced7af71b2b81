// Threads in inlined code, the C++ library, recursion, the vDSO and a signal handler.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <vector>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void innermost(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 3 + 1;
}

static inline __attribute__((always_inline)) void middle(int rounds)
{
	innermost(rounds);
}

extern "C" __attribute__((noinline)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		middle(200000);
	sink = sink + 1;
}

extern "C" __attribute__((noinline)) void shuffle_and_sort()
{
	std::vector<unsigned> numbers(10000);
	unsigned state = 1;
	for (unsigned &number : numbers)
		number = state = state * 1103515245 + 12345;
	std::sort(numbers.begin(), numbers.end());
	sink = numbers[0];
}

extern "C" __attribute__((noinline)) void read_clock()
{
	timespec now;
	for (int i = 0; i < 5000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

extern "C" __attribute__((noinline)) void on_signal(int)
{
	middle(100000);
}

extern "C" __attribute__((noinline)) void work(int rounds, int depth)
{
	while (rounds--) {
		descend(depth);
		shuffle_and_sort();
		read_clock();
		raise(SIGUSR1);
	}
}

int main(int, char **arguments)
{
	int rounds = atoi(arguments[1]), depth = atoi(arguments[2]);
	signal(SIGUSR1, on_signal);
	std::thread other(work, rounds, depth);
	work(rounds, depth);
	other.join();
}
