#include "results.h"

#include "symbols.h"

enum { BUCKETS = 1 << 22 };

struct node {
	const char *function; /* NULL for a root */
	uint32_t parent, chain;
	uint64_t insns, cycles;
};

static ARRAY(struct node) nodes;
static uint32_t buckets[BUCKETS];

static uint32_t add_node(struct node node)
{
	if (nodes.count == 0)
		APPEND(nodes, (struct node){0});
	APPEND(nodes, node);
	return nodes.count - 1;
}

uint32_t tree_child(uint32_t parent, const char *function)
{
	uint32_t *bucket = &buckets[((uintptr_t)function * 31 + parent) * 0x9e3779b97f4a7c15 >> 42];
	for (uint32_t i = *bucket; i != TREE_ROOT; i = nodes.at[i].chain)
		if (nodes.at[i].parent == parent && nodes.at[i].function == function)
			return i;
	return *bucket = add_node((struct node){.function = function, .parent = parent, .chain = *bucket});
}

void tree_spend(uint32_t node, uint64_t insns, uint64_t cycles)
{
	nodes.at[node].insns += insns;
	nodes.at[node].cycles += cycles;
}

uint32_t tree_unknown_root(void)
{
	return add_node((struct node){0});
}

uint32_t tree_name_root(uint32_t root, const char *function)
{
	uint32_t above = tree_unknown_root();
	nodes.at[root].function = function;
	return nodes.at[root].parent = above;
}

static void write_path(FILE *file, const struct node *node)
{
	if (nodes.at[node->parent].function) {
		write_path(file, &nodes.at[node->parent]);
		fputc(';', file);
	}
	fputs(node->function, file);
}

/* "outer;...;inner INSTRUCTIONS CYCLES" for each stack. */
static void write_stacks(FILE *file)
{
	for (size_t i = 1; i < nodes.count; i++) {
		if (nodes.at[i].insns == 0)
			continue;
		write_path(file, &nodes.at[i]);
		fprintf(file, " %lu %lu\n", nodes.at[i].insns, nodes.at[i].cycles);
	}
}

static FILE *open_beside(const char *recording, const char *suffix)
{
	char path[4096];
	snprintf(path, sizeof path, "%s.%s", recording, suffix);
	FILE *file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	return file;
}

void results_write(const char *recording, const struct totals *total)
{
	FILE *files[] = {open_beside(recording, "totals"), open_beside(recording, "stacks"),
			 open_beside(recording, "aliases")};
	fprintf(files[0],
		"{\"threads\": %lu, \"instructions\": %lu, \"calls\": %lu, \"returns\": %lu, \"syscalls\": %lu, \"overflows\": %lu}\n",
		total->threads, total->instructions, total->calls, total->returns, total->syscalls,
		total->overflows);
	write_stacks(files[1]);
	symbols_write_aliases(files[2]);
	for (size_t i = 0; i < sizeof files / sizeof *files; i++)
		if (ferror(files[i]) || fclose(files[i]))
			err(1, "beside %s", recording);
}
