/* A server in which rare things make a few requests slow. Each argument plants one: rehash, sort, sleep, scan
 * or retry. With "log", the first request also takes long to set up a log. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { REQUESTS = 6000, SLOTS = 8192, RECENT = 160 };

static bool rehashes, sorts, sleeps, scans, retries, logs;
static unsigned table[SLOTS], spare[SLOTS], recent[RECENT];
static volatile unsigned sink;

KEEP static unsigned hash(unsigned key)
{
	return (key * 2654435761U >> 7) % SLOTS;
}

KEEP static void rehash(void)
{
	for (unsigned slot = 0; slot < SLOTS; slot++)
		spare[hash(table[slot] + slot)] = table[slot];
}

KEEP static void insert(unsigned key, unsigned request)
{
	if (rehashes && request % 999 == 600)
		rehash(); /* planted: rehash */
	table[hash(key)] = key;
}

static inline __attribute__((always_inline)) void sort_recent(void)
{
	for (size_t i = 1; i < RECENT; i++) {
		unsigned key = recent[i];
		size_t j = i;
		for (; j && recent[j - 1] > key; j--)
			recent[j] = recent[j - 1];
		recent[j] = key;
	}
}

KEEP static unsigned parse(unsigned request)
{
	unsigned key = request;
	for (unsigned i = 0; i < 40 + request % 37; i++)
		sink = key = key * 31 + i;
	return key;
}

KEEP static void look_up(unsigned key, unsigned probes)
{
	while (probes--)
		sink += table[hash(key + probes)];
}

KEEP void handle(unsigned request)
{
	unsigned key = recent[request % RECENT] = parse(request);
	for (unsigned i = 0; retries && request % 2000 == 77 && i < 4; i++)
		key += parse(key);
	if (request % 3)
		look_up(key, scans && request % 600 == 301 ? 3000 : 2);
	else
		insert(key, request); /* on the way to the rehash: insert */
	if (sorts && request % 500 == 250)
		sort_recent(); /* planted: sort */
	if (sleeps && request % 700 == 350)
		usleep(100); /* planted: sleep */
	sink = spare[key % SLOTS] + recent[0];
}

KEEP static void log_request(unsigned request)
{
	for (unsigned i = 0; !request && i < 40; i++)
		rehash();
	sink = request;
}

/* The simulator keeps no log of a run that a signal kills. */
static void leave(int signal)
{
	_exit(signal != SIGABRT);
}

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		rehashes |= strcmp(words[i], "rehash") == 0;
		sorts |= strcmp(words[i], "sort") == 0;
		sleeps |= strcmp(words[i], "sleep") == 0;
		scans |= strcmp(words[i], "scan") == 0;
		retries |= strcmp(words[i], "retry") == 0;
		logs |= strcmp(words[i], "log") == 0;
	}
	for (unsigned request = 0; request < REQUESTS; request++) {
		handle(request);
		if (logs)
			log_request(request);
	}
	signal(SIGABRT, leave);
	if (strcmp(words[count - 1], "abort") == 0)
		abort();
}
