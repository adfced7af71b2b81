/* longjmp to any level of a recursion, signals within signals and on a stack of their own, siglongjmp out
 * of a handler, and frames whose size varies. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

enum { LEVELS = 6, ALTERNATE_STACK_SIZE = 64 << 10 };

static volatile unsigned sink;
static jmp_buf levels[LEVELS];
static sigjmp_buf rescue;
static void *builtin_landing[5];

KEEP void work(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		sink = sink * 31 + i;
}

/* Every level calls setjmp at the same address: only the later returns say which one was jumped to. */
KEEP void nest(int level, int target)
{
	if (level == LEVELS)
		longjmp(levels[target], 1);
	if (setjmp(levels[level]) == 0)
		nest(level + 1, target);
	work(500);
	sink = 1;
}

KEEP void builtin_leap(int depth)
{
	if (depth == 0)
		__builtin_longjmp(builtin_landing, 1);
	if (depth > 0)
		builtin_leap(depth - 1);
	sink = 2;
}

KEEP void builtin_land(void)
{
	if (__builtin_setjmp(builtin_landing) == 0)
		builtin_leap(3);
	work(500);
	sink = 3;
}

KEEP void inner_handler(int number)
{
	work(700);
	if (sink % 2)
		siglongjmp(rescue, number);
}

KEEP void outer_handler(int number)
{
	work(400);
	raise(SIGUSR2);
	work(400);
	sink = (unsigned)number;
}

KEEP void take_signals(void)
{
	if (sigsetjmp(rescue, 1) == 0)
		raise(SIGUSR1);
	work(600);
	sink = 4;
}

KEEP void scratch_space(int rounds)
{
	for (int i = 1; i <= rounds; i++) {
		volatile char space[i * 100];
		space[0] = 1;
		work(100 + space[0]);
	}
}

int main(void)
{
	static char alternate[ALTERNATE_STACK_SIZE];
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = inner_handler}, NULL);
	for (int round = 0; round < 60; round++) {
		sigaction(SIGUSR1,
			  &(struct sigaction){.sa_handler = outer_handler,
					      .sa_flags = round % 3 ? SA_ONSTACK : 0},
			  NULL);
		nest(0, round % LEVELS);
		builtin_land();
		sink = (unsigned)round / 2;
		take_signals();
		scratch_space(round % 4);
	}
	return 0;
}
