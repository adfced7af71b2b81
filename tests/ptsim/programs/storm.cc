// Throws, jumps and switches fibers as often as its two arguments say, from a function that never returns.
#include <csetjmp>
#include <cstdlib>
#include <ucontext.h>

#define KEEP extern "C" __attribute__((noinline))

static jmp_buf landing;
static ucontext_t scheduler, fiber;
static volatile int sink;

KEEP void thrower()
{
	throw 1;
}

KEEP void jumper()
{
	longjmp(landing, 1);
}

KEEP void once()
{
	swapcontext(&fiber, &scheduler);
	sink = 1;
}

int main(int, char **argv)
{
	static char stack[32 << 10];
	for (int i = atoi(argv[1]); i > 0; i--) {
		try {
			thrower();
		} catch (int) {
			sink = 2;
		}
	}
	for (volatile int i = atoi(argv[2]); i > 0; i = i - 1) {
		if (setjmp(landing) == 0)
			jumper();
		getcontext(&fiber); // a new fiber each time, which is never woken
		fiber.uc_stack = {stack, 0, sizeof stack};
		makecontext(&fiber, once, 0);
		swapcontext(&scheduler, &fiber);
	}
	exit(0);
}
