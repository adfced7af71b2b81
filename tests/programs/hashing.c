/* A loop with an inlined function, a call through the PLT and a function that never runs. The tests find
 * lines by their text. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline unsigned mix(unsigned x)
{
	x ^= x >> 13;
	return x * 2654435761u;
}

__attribute__((noinline)) static unsigned never(unsigned x)
{
	return x + 7;
}

__attribute__((noinline)) unsigned hash_all(const char *text, unsigned rounds)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < rounds; i++) {
		if (i % 4 == 0)
			sum += strlen(text + i % 3);
		else
			sum = mix(sum + i);
		if (sum == 12345)
			sum = never(sum);
	}
	return sum;
}

int main(int argc, char **argv)
{
	printf("%u\n", hash_all(argv[0], argc > 1 ? atoi(argv[1]) : 10000));
	return 0;
}
