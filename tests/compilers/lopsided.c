/* A program whose branches nearly always go the way that a compiler would not guess.
 * Usage: lopsided [ROUNDS] */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

APART unsigned seldom(unsigned value)
{
	for (unsigned i = 0; i < value % 8; i++)
		value = value * 31 + i;
	return value;
}

APART unsigned never(unsigned value)
{
	return (unsigned)printf("%u\n", value);
}

static unsigned usual_step(unsigned value)
{
	return value * 5 + 3;
}

static unsigned unusual_step(unsigned value)
{
	return value / 3 + 11;
}

unsigned (*steps[])(unsigned) = {usual_step, unusual_step};

/* Compilers take a test for equality to fail. These pass 255 times in 256. */
APART unsigned often(unsigned value, const unsigned char *flags)
{
	if (flags[0] == 7)
		value += 3;
	else
		value = seldom(value) + 1;
	if (flags[1] == 7)
		value ^= value >> 3;
	else
		value = seldom(value + 1) + 2;
	if (flags[2] == 7)
		value += 9;
	else
		value = flags[2] ? never(value) : seldom(value + 2) + 3;
	return steps[flags[3] != 7](value) + 1;
}

/* The system call lies in the middle of a range. */
APART long ask_kernel(void)
{
#ifdef __x86_64__
	long result = 39; /* getpid */
	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
	return result > 0;
#else
	return getpid() > 0;
#endif
}

int main(int argc, char **argv)
{
	static unsigned char flags[256 + 3];
	for (unsigned i = 0; i < sizeof flags; i++)
		flags[i] = i == 100 ? 0 : 7;
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 20000;
	unsigned value = 1;
	for (unsigned long round = 0; round < rounds; round++) {
		value = often(value, &flags[round % 256]);
		if (round < 100)
			value += (unsigned)ask_kernel();
	}
	printf("%u\n", value);
	return 0;
}
