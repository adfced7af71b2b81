/* Takes one sample of itself, in a signal handler, and prints it: the address of a ucontext, and all the
 * stack from there on. It needs no C library, so clang alone builds it for AArch64 or i386. */
#define FRAME __attribute__((noinline, disable_tail_calls))

enum { SIGTRAP = 5, SIGUSR1 = 10, SA_SIGINFO = 4, SA_RESTORER = 0x4000000 };

#ifdef __aarch64__
enum { WRITE = 64, EXIT = 93, KILL = 129, SIGACTION = 134, GETPID = 172 };
__asm__("sigreturn: nop; .Lrestore: mov x8, #139; svc 0");
#define NO_CALLER ".cfi_undefined x30"

static inline long call(long number, long first, long second, long third)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second,
			 x2 __asm__("x2") = third, x3 __asm__("x3") = 8;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
}
#else
enum { EXIT = 1, WRITE = 4, GETPID = 20, KILL = 37, SIGACTION = 174 };
__asm__("sigreturn: nop; .Lrestore: mov $173, %eax; int $0x80");
#define NO_CALLER ".cfi_undefined eip"

static inline long call(long number, long first, long second, long third)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third), "S"(8) : "memory");
	return number;
}
#endif

void restore(void) __asm__(".Lrestore"); /* after a nop, since callers are looked up a byte early */
static char *stack_end;

static void print_sample(int number, void *information, void *context)
{
	(void)number, (void)information;
	call(WRITE, 1, (long)&context, sizeof context);
	call(WRITE, 1, (long)context, stack_end - (char *)context);
	call(EXIT, 0, 0, 0);
}

FRAME void leaf(void)
{
	__builtin_debugtrap();
}

FRAME void handler(void)
{
	leaf();
}

FRAME void interrupted(void)
{
	call(KILL, call(GETPID, 0, 0, 0), SIGUSR1, 0);
}

FRAME void with_alloca(long size)
{
	volatile char *room = __builtin_alloca(size);
	room[0] = 0;
	interrupted();
}

FRAME void on_signal(long number, long function)
{
	long action[5] = {function, SA_SIGINFO | SA_RESTORER, (long)restore};
	call(SIGACTION, number, (long)action, 0);
}

FRAME void _start(void)
{
	__asm__ volatile(NO_CALLER);
	stack_end = (char *)__builtin_frame_address(0) + 16;
	on_signal(SIGTRAP, (long)print_sample);
	on_signal(SIGUSR1, (long)handler);
	with_alloca((long)stack_end % 64 + 100);
}
