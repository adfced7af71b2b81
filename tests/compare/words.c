/* The C benchmark of ./trial. Its argument is how much work hash() does, in percent. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { ROUNDS = 280, WORDS = 4096, LETTERS = 32, SLOTS = 1 << 20 };

static char words[WORDS][LETTERS];
static unsigned keys[WORDS], slots[SLOTS];

APART static void spell(unsigned seed)
{
	for (unsigned i = 0; i < WORDS; i++)
		snprintf(words[i], LETTERS, "%u-%x", (seed + i) * 2654435761U, i);
}

APART static void hash(unsigned percent)
{
	for (unsigned i = 0; i < WORDS; i++) {
		unsigned key = 2166136261U;
		for (unsigned step = 0; step < percent * 5 / 4; step++)
			key = (key ^ (unsigned char)words[i][step % LETTERS]) * 16777619;
		keys[i] = key;
	}
}

APART static unsigned count(void)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < WORDS * 4; i++)
		sum += slots[(keys[i % WORDS] + i * 40503) % SLOTS]++;
	return sum;
}

static int by_spelling(const void *left, const void *right)
{
	return strcmp(left, right);
}

APART static double parse(void)
{
	double sum = 0;
	for (unsigned i = 0; i < WORDS; i++)
		sum += strtod(words[i], NULL);
	return sum;
}

int main(int argc, char **argv)
{
	unsigned percent = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 100;
	double sum = 0;
	for (unsigned round = 0; round < ROUNDS; round++) {
		spell(round * WORDS);
		hash(percent);
		qsort(words, WORDS, LETTERS, by_spelling);
		sum += count() + parse();
	}
	printf("%g\n", sum);
}
