/* Calls through trampolines as CPython does with -X perf, and prints the name of its perf map. With "framed"
 * they set a frame pointer. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 16 };

/* Each calls its fourth argument. Around that, one moves rsp by 8, and the other saves and sets rbp. */
static const char frameless[SIZE] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
static const char framed[SIZE] = "\x55\x48\x89\xe5\xff\xd1\x5d\xc3";

typedef void trampoline(size_t depth, int, int, void (*)(size_t));

static char *code;
static volatile unsigned sink;

static void evaluate(size_t depth)
{
	if (depth < 2)
		((trampoline *)(code + depth * SIZE))(depth + 1, 0, 0, evaluate);
	while (depth == 2 && clock() < CLOCKS_PER_SEC / 20)
		for (int i = 0; i < 100000; i++)
			sink++;
	sink++;
}

int main(int count, char **words)
{
	code = mmap(NULL, 2 * SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, strcmp(words[count - 1], "framed") == 0 ? framed : frameless, SIZE);
	memcpy(code + SIZE, code, SIZE);

	char path[64];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%lx %x py::outer:a.py\n%lx %x py::inner:a.py\n", (long)code, SIZE, (long)code + SIZE,
		SIZE);
	fclose(map);
	fputs(path, stdout);
	evaluate(0);
}
