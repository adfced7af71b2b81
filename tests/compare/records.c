/* A small benchmark for the tests of comparisons. Macros choose the changes that are made to it. */
#include <stdio.h>
#include <string.h>

#ifndef LOOKUPS
#define LOOKUPS 1
#endif
#ifndef CHECKSUM_ROUNDS
#define CHECKSUM_ROUNDS 300
#endif
#ifndef RENDER_ROUNDS
#define RENDER_ROUNDS 300
#endif
#ifndef MIX_ATTRIBUTE
#define MIX_ATTRIBUTE noinline
#endif

#define APART __attribute__((noinline))

static volatile unsigned table[64], lookups = LOOKUPS, checksum_rounds = CHECKSUM_ROUNDS,
				    render_rounds = RENDER_ROUNDS;
static char from[4096], to[4096];
static volatile size_t size = 2000;

APART unsigned hash(unsigned key)
{
	for (unsigned i = 0; i < 10; i++)
		key = key * 31 + table[i];
	return key;
}

APART unsigned lookup(unsigned key)
{
	unsigned sum = hash(key);
	for (unsigned i = 0; i < 40; i++)
		sum += table[(key + i) % 64];
	return sum;
}

APART unsigned validate(unsigned record)
{
	unsigned sum = 0;
	for (unsigned i = 0; i < lookups; i++)
		sum += lookup(record + i);
	return sum;
}

static inline __attribute__((MIX_ATTRIBUTE)) unsigned mix(unsigned value, unsigned index)
{
	return (value ^ table[index % 64]) * 16777619 + (value >> 7) + table[value % 64];
}

APART unsigned parse(unsigned record)
{
	for (unsigned i = 0; i < 30; i++)
		record = mix(record, i);
	memmove(to, from, size);
	return record;
}

APART unsigned checksum(unsigned value)
{
	for (unsigned i = 0, rounds = checksum_rounds; i < rounds; i++)
		value = value * 33 + table[i % 64];
	return value;
}

APART unsigned render(unsigned value)
{
	for (unsigned i = 0, rounds = render_rounds; i < rounds; i++)
		value = value * 17 + table[i % 64];
	return value;
}

int main(void)
{
	unsigned sum = 0;
	for (unsigned record = 0; record < 200; record++) {
		sum += parse(record) + validate(record) + checksum(record);
#ifndef NO_RENDER
		sum += render(record);
#endif
	}
	printf("%u\n", sum);
}
