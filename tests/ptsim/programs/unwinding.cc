// Exceptions in more shapes: rethrown, nested, through C frames, past handlers of other types, and the
// forced unwinding of pthread_exit. The argument is the number of rounds.
#include <cstdlib>
#include <exception>
#include <pthread.h>
#include <stdexcept>

#define KEEP extern "C" __attribute__((noinline))

static thread_local volatile unsigned sink;

KEEP void work(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		sink = sink * 31 + i;
}

struct Guard {
	~Guard()
	{
		work(300);
	}
};

KEEP void fail(int kind)
{
	if (kind % 2)
		throw std::range_error("odd");
	throw std::logic_error("even");
}

// Each level catches one of the two types, so an exception passes some handlers by.
KEEP void sieve(int depth, int kind)
{
	Guard guard;
	if (depth == 0) {
		fail(kind);
	} else if (depth % 3 == 0) {
		try {
			sieve(depth - 1, kind);
		} catch (const std::range_error &) {
			work(3000);
			if (depth < 6)
				throw;
		}
	} else {
		sieve(depth - 1, kind);
	}
	work(1000);
}

KEEP int compare_or_throw(const void *left, const void *right)
{
	if (*static_cast<const int *>(left) == 7)
		fail(0);
	return *static_cast<const int *>(left) - *static_cast<const int *>(right);
}

KEEP void through_c_frames()
{
	int values[24];
	for (int i = 0; i < 24; i++)
		values[i] = i * 5 % 24;
	try {
		qsort(values, 24, sizeof *values, compare_or_throw);
	} catch (...) {
		work(3000);
	}
}

struct Careful {
	~Careful()
	{
		try {
			fail(1);
		} catch (...) {
			work(2000);
		}
	}
};

KEEP void throw_while_unwinding()
{
	Careful careful;
	fail(0);
}

KEEP void hand_on()
{
	std::exception_ptr caught;
	try {
		throw_while_unwinding();
	} catch (...) {
		caught = std::current_exception();
	}
	work(1000);
	std::rethrow_exception(caught);
}

KEEP void leave_from(int depth)
{
	Guard guard;
	if (depth == 0)
		pthread_exit(nullptr);
	if (depth > 0)
		leave_from(depth - 1);
}

KEEP void *short_lived(void *)
{
	leave_from(5);
	return nullptr;
}

int main(int argc, char **argv)
{
	for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 8); round++) {
		try {
			sieve(4 + round % 5, round / 2);
			through_c_frames();
			hand_on();
		} catch (const std::exception &) {
			work(3000);
		}
		pthread_t thread;
		pthread_create(&thread, nullptr, short_lived, nullptr);
		pthread_join(thread, nullptr);
	}
}
