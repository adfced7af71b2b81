/* Allocates 10 x 64 bytes in small() and 1 x 256 in large(), and writes word N of each N + 1 times. */
#include <stdlib.h>

static inline __attribute__((always_inline)) void use_block(size_t size)
{
	volatile long *block = malloc(size);
	for (size_t word = 0; word < size / sizeof *block; word++)
		for (size_t turn = 0; turn <= word; turn++)
			block[word] = 1;
	free((void *)block);
}

__attribute__((noinline)) void small(void)
{
	use_block(64);
}

__attribute__((noinline)) void large(void)
{
	use_block(256);
}

int main(void)
{
	for (volatile int i = 0; i < 10; i++)
		small();
	large();
}
