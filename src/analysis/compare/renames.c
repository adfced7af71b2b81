/* A pair has one name in two programs, or else the same caller and about the same cost. Callers are paired
 * before their callees, so a whole subtree can be renamed. What is left unpaired may still be found by
 * moves.c. */
#include "analysis/compare/renames.h"

#include "analysis/compare/matched_graph.h"
#include "symbols/name.h"

#include <math.h>

enum { MOST_CANDIDATES = 600, MOST_ROUNDS = 8 };

struct candidate {
	const struct amounts *amounts;
	uint32_t function, caller;
	const char *own_name; /* without scopes, parameters and the like */
	bool is_paired;
};

struct pairing {
	const struct matched_graph *graph;
	uint32_t *successors;
	bool *is_taken;
	size_t count;
	VECTOR(struct candidate) candidates[SIDES];
	struct names names;
};

static bool is_only_on(const struct pairing *pairing, uint32_t index, enum side side)
{
	const struct matched_function *function = &pairing->graph->functions.at[index];
	return matched_has(function, side) && !matched_has(function, !side) && !pairing->is_taken[index];
}

static void pair(struct pairing *pairing, uint32_t gone, uint32_t successor)
{
	pairing->successors[gone] = successor;
	pairing->is_taken[gone] = pairing->is_taken[successor] = true;
	pairing->count++;
}

static void pair_across_programs(struct pairing *pairing)
{
	const struct matched_function *functions = pairing->graph->functions.at;
	struct map gone_by_name = {0};
	for (uint32_t i = 1; i < pairing->graph->functions.count; i++) {
		if (!is_only_on(pairing, i, BEFORE))
			continue;
		struct map_entry *entry =
			map_put(&gone_by_name, (uintptr_t)functions[i].identity[BEFORE].name, 0);
		if (!entry->value ||
		    functions[i].side[BEFORE].self > functions[entry->value].side[BEFORE].self)
			entry->value = i;
	}
	for (uint32_t i = 1; i < pairing->graph->functions.count; i++) {
		uint32_t gone =
			(uint32_t)map_get(&gone_by_name, (uintptr_t)functions[i].identity[AFTER].name, 0);
		if (gone && !pairing->is_taken[gone] && is_only_on(pairing, i, AFTER))
			pair(pairing, gone, i);
	}
	map_free(&gone_by_name);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return a->amounts->total != b->amounts->total ? COMPARE(b->amounts->total, a->amounts->total)
						      : COMPARE(a->function, b->function);
}

static void list_candidates(struct pairing *pairing, enum side side)
{
	const struct matched_graph *graph = pairing->graph;
	__auto_type list = &pairing->candidates[side];
	for (uint32_t i = 1; i < graph->functions.count; i++) {
		const struct matched_function *function = &graph->functions.at[i];
		uint32_t caller = graph->has_stacks ? graph->edges.at[function->heaviest_edge[side]].caller
						    : MATCHED_ROOT;
		if (is_only_on(pairing, i, side) && matched_is_evident(graph, &function->side[side]))
			vector_push(list, (struct candidate){&function->side[side], i, caller});
	}
	vector_sort(list, heaviest_first);
	list->count = MIN(list->count, MOST_CANDIDATES);
	vector_each (candidate, list) {
		struct parsed_name name =
			name_parse(graph->functions.at[candidate->function].identity[side].name);
		AUTO_FREE char *own_name = name_spell(&name, NAME_DECORATIONS, name.outer_scopes);
		candidate->own_name = names_intern_text(&pairing->names, own_name);
		parsed_name_free(&name);
	}
}

/* 0 for equal amounts, and towards 1 for very different ones. */
static double difference(double a, double b)
{
	return a == b ? 0 : fabs(a - b) / MAX(a, b);
}

/* Infinite if they cannot be one function. */
static double distance(const struct pairing *pairing, const struct candidate *gone,
		       const struct candidate *added)
{
	if (gone->is_paired || added->is_paired ||
	    (pairing->successors[gone->caller] ?: gone->caller) != added->caller)
		return INFINITY;
	const struct amounts *a = gone->amounts, *b = added->amounts;
	double calls = pairing->graph->has_calls ? difference(a->calls, b->calls) : 0;
	double self = fabs(a->self - b->self) / MAX(a->total, b->total),
	       total = difference(a->total, b->total);
	bool share_name = gone->own_name == added->own_name;
	bool share_calls = pairing->graph->has_calls && calls == 0 && a->calls > 1;
	if (!share_name && (calls > 0.1 || MAX(self, total) > (share_calls ? 0.75 : 0.5)))
		return INFINITY;
	return calls + self + total + (share_name ? 0 : 0.25);
}

/* Among the candidates of the other side, or NULL. */
static struct candidate *nearest(const struct pairing *pairing, const struct candidate *to, enum side side)
{
	struct candidate *best = NULL;
	double least = INFINITY;
	vector_each (other, &pairing->candidates[!side]) {
		double found = side == BEFORE ? distance(pairing, to, other) : distance(pairing, other, to);
		best = found < least ? other : best;
		least = MIN(least, found);
	}
	return best;
}

static bool pair_mutually_nearest(struct pairing *pairing)
{
	size_t known = pairing->count;
	vector_each (gone, &pairing->candidates[BEFORE]) {
		struct candidate *added = gone->is_paired ? NULL : nearest(pairing, gone, BEFORE);
		if (added && nearest(pairing, added, AFTER) == gone) {
			gone->is_paired = added->is_paired = true;
			pair(pairing, gone->function, added->function);
		}
	}
	return pairing->count > known;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `pairing` */
bool renames_find(const struct matched_graph *graph, uint32_t *successors)
{
	AUTO_FREE bool *is_taken = allocate_zeroed(graph->functions.count, sizeof *is_taken);
	struct pairing pairing = {graph, successors, is_taken};
	pair_across_programs(&pairing);
	list_candidates(&pairing, BEFORE);
	list_candidates(&pairing, AFTER);
	for (int round = 0; round < MOST_ROUNDS && pair_mutually_nearest(&pairing); round++)
		continue;
	vector_free(&pairing.candidates[BEFORE]);
	vector_free(&pairing.candidates[AFTER]);
	names_free(&pairing.names);
	return pairing.count;
}
