/* Fibers on small stacks side by side, which hand over to each other with no scheduler between them, and
 * some of which end. They switch by a return, by a jump, and by longjmp, in turn. */
#undef _FORTIFY_SOURCE /* which forbids a longjmp to another stack */
#include <setjmp.h>
#include <stdint.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline))

enum { FIBERS = 5, STACK_WORDS = 4096, SAVED_REGISTERS = 6, TURNS = 400 };
enum way { BY_RETURN, BY_JUMP, BY_LONGJMP, WAYS };

#define SWITCH(name, ending)                                                          \
	void name(void **save, void *load);                                           \
	__asm__(".text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"     \
		"push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"  \
		"mov %rsp, (%rdi); mov %rsi, %rsp\n"                                  \
		"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n" ending \
		"\n.cfi_endproc\n.size " #name ", . - " #name)

SWITCH(switch_by_return, "ret");
SWITCH(switch_by_jump, "pop %rcx; jmp *%rcx");

static struct fiber {
	void *stack_pointer;
	jmp_buf place;
	int has_begun;
} fibers[FIBERS + 1];

static _Alignas(16) void *stacks[WAYS][FIBERS][STACK_WORDS];
static enum way way;
static unsigned current, turn;
static volatile unsigned sink;

KEEP void work(unsigned rounds)
{
	for (unsigned i = 0; i < rounds; i++)
		sink = sink * 31 + i;
}

KEEP void yield(void)
{
	struct fiber *from = &fibers[current];
	current = ++turn >= TURNS ? FIBERS : (current + 1 + turn * turn / 5 % (FIBERS - 1)) % FIBERS;
	struct fiber *to = &fibers[current];
	from->has_begun = 1;
	if (way == BY_LONGJMP && setjmp(from->place))
		return;
	if (way == BY_LONGJMP && to->has_begun)
		longjmp(to->place, 1);
	(way == BY_JUMP ? switch_by_jump : switch_by_return)(&from->stack_pointer, to->stack_pointer);
	sink = 0;
}

KEEP void receive(void)
{
	yield();
	work(200);
	sink = 1;
}

KEEP void walk_tree(int depth)
{
	if (depth == 0) {
		yield();
	} else {
		walk_tree(depth - 1);
		walk_tree(depth - 1);
	}
	work(100);
	sink = 2;
}

KEEP void consumer(void)
{
	for (;;) {
		receive();
		work(300);
	}
}

KEEP void generator(void)
{
	for (;;)
		walk_tree(3);
}

KEEP void ticker(void)
{
	for (;;) {
		yield();
		work(500);
	}
}

KEEP void run_fibers(void)
{
	void (*const bodies[FIBERS])(void) = {consumer, generator, ticker, consumer, ticker};
	for (int i = 0; i < FIBERS; i++) {
		void **top = &stacks[way][i][STACK_WORDS - 2];
		*top = (void *)bodies[i];
		fibers[i] = (struct fiber){.stack_pointer = top - SAVED_REGISTERS};
	}
	current = FIBERS;
	turn = 0;
	yield();
	work(1000);
	sink = 3;
}

static ucontext_t scheduler, task;

KEEP void short_task(void)
{
	work(200);
	swapcontext(&task, &scheduler);
	work(200);
	sink = 4;
}

KEEP void run_short_tasks(void)
{
	static char stack[32 << 10];
	for (int i = 0; i < 30; i++) {
		getcontext(&task);
		task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
		task.uc_link = &scheduler;
		makecontext(&task, short_task, 0);
		swapcontext(&scheduler, &task);
		work(100);
		swapcontext(&scheduler, &task);
	}
}

int main(void)
{
	for (way = 0; way < WAYS; way++)
		run_fibers();
	run_short_tasks();
	return 0;
}
