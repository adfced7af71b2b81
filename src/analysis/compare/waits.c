#include "analysis/compare/waits.h"

#include "analysis/compare/identity.h"
#include "symbols/name.h"

bool waits_is_wait(const char *function)
{
	return ends_with(function, "[off-cpu]") || ends_with(function, "[syscall]");
}

bool waits_can_own(const char *function, const char *program)
{
	static const char *const libraries[] = {"libc.so",   "libc-2.", "libpthread",
						"libstdc++", "libc++",	"ld-musl"};
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		if (starts_with(program, libraries[i]))
			return false;
	return *function != '[' && !ends_with(function, "@plt") && !waits_is_wait(function) &&
	       !program_name_is_of_kernel(program);
}

bool waits_is_for_cpu(const char *function)
{
	return strcmp(function, "[preempted]") == 0 || strcmp(function, "[runnable]") == 0;
}

static bool has_waits(const struct runs *runs)
{
	vector_each (function, &runs->functions)
		if (waits_is_wait(function->name))
			return weight_is_time(runs->weight);
	return false;
}

enum role { ROLE_NONE, ROLE_WAIT, ROLE_OWNER };

struct parter {
	struct runs *parted;
	const enum role *roles; /* by function */
	struct map waits;	/* from an owner and a kind of wait to its function, from 1 */
};

static uint32_t wait_of(struct parter *parter, uint32_t owner, uint32_t kind)
{
	struct map_entry *entry = map_put(&parter->waits, owner + 1, kind);
	if (!entry->value) {
		struct run_function function = parter->parted->functions.at[owner];
		AUTO_FREE char *plain = name_without(function.name, NAME_DECORATIONS);
		AUTO_FREE char *name = format_text("%s %s", *plain ? plain : function.name,
						   parter->parted->functions.at[kind].name);
		entry->value =
			runs_add_function(parter->parted, (struct run_function){name, function.program}) + 1;
	}
	return (uint32_t)entry->value - 1;
}

static void add_run(struct parter *parter, const struct run *run)
{
	VECTOR(uint32_t) owners = {0}; /* the nearest above each depth, from 1 */
	vector_push(&owners, 0);
	vector_push(&parter->parted->list, (struct run){0});
	vector_each (from, &run->nodes) {
		struct run_node node = *from;
		uint32_t owner = owners.at[node.depth];
		enum role role = parter->roles[node.function];
		owners.count = node.depth + 1;
		vector_push(&owners, role == ROLE_OWNER ? node.function + 1 : owner);
		if (role == ROLE_WAIT && owner)
			node.function = wait_of(parter, owner - 1, node.function);
		vector_push(&vector_last(&parter->parted->list).nodes, node);
	}
	vector_free(&owners);
}

const struct runs *waits_part_by_caller(const struct runs *runs, struct runs *parted)
{
	if (!has_waits(runs))
		return runs;
	AUTO_FREE enum role *roles = allocate_zeroed(runs->functions.count, sizeof *roles);
	struct parter parter = {parted, roles};
	*parted = (struct runs){runs->weight, runs->event, runs->is_event_a_clock, runs->has_calls};
	vector_each (function, &runs->functions)
		roles[runs_add_function(parted, *function)] =
			waits_is_wait(function->name)			   ? ROLE_WAIT
			: waits_can_own(function->name, function->program) ? ROLE_OWNER
									   : ROLE_NONE;
	vector_each (run, &runs->list)
		add_run(&parter, run);
	map_free(&parter.waits);
	return parted;
}
