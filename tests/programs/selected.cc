// Calls that are hard to select: through tail calls and yields, and under other names than the source gives
// them.
#include <cstdlib>
#include <cstring>
#include <string>
#include <ucontext.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static volatile long sink;

INLINE void spin(long rounds)
{
	while (rounds--)
		sink = sink + 1;
}

extern "C" {
__attribute__((noipa)) void slow_path(long rounds)
{
	spin(rounds);
}

KEEP void dispatch(int request, long rounds)
{
	spin(10);
	if (request == 13)
		slow_path(rounds);
}

KEEP static long cloned(long rounds, int mode)
{
	for (long i = 0; i < rounds; i++)
		sink = sink / mode + 1;
	return sink;
}

KEEP void original(void)
{
	spin(3);
}
void other_name(void) __attribute__((alias("original")));

KEEP static void one_way(void)
{
	spin(4);
}
static void (*pick(void))(void)
{
	return one_way;
}
void picked(void) __attribute__((ifunc("pick")));
}

namespace shop
{
template <class T> KEEP T twice(T value)
{
	spin(5);
	return value + value;
}

KEEP std::string render(int id)
{
	return std::to_string(id);
}
} // namespace shop

INLINE void tidy()
{
	spin(50);
}

static ucontext_t scheduler, fiber;
static bool is_done;

KEEP void yield()
{
	swapcontext(&fiber, &scheduler);
}

INLINE void wait_inlined()
{
	yield();
	spin(20);
}

KEEP void serve(int request)
{
	spin(request == 7 ? 2000 : 10);
	for (int i = 0; request == 42 && i < 50; i++) {
		wait_inlined();
		slow_path(100);
	}
	sink = 0;
}

static void run_fiber()
{
	for (int request = 0; request < 100; request++)
		serve(request);
	is_done = true;
}

int main(int count, char **words)
{
	for (int request = 0; request < 100; request++)
		dispatch(request, count > 1 ? atol(words[1]) : 5000);
	for (volatile int i = 100; i < 200; i = i + 1) {
		char *volatile block = (char *)calloc(1, 400);
		memcpy(block, block + 200, i);
		free(block);
		shop::render(shop::twice(+i));
		cloned(i, 3);
		original();
		picked();
		tidy();
	}

	static char stack[1 << 16];
	getcontext(&fiber);
	fiber.uc_stack.ss_sp = stack;
	fiber.uc_stack.ss_size = sizeof stack;
	fiber.uc_link = &scheduler;
	makecontext(&fiber, run_fiber, 0);
	while (!is_done)
		swapcontext(&scheduler, &fiber);
}
