#include "symbols/main_program.h"

#include "base/text.h"

enum { OBVIOUS_PERCENT = 90, MOST_CANDIDATES_LISTED = 8 };

void program_weights_add(struct program_weights *weights, struct program *program, uint64_t weight)
{
	vector_each (known, weights) {
		if (build_id_matches(&known->program->file.build_id, &program->file.build_id)) {
			known->weight += weight;
			return;
		}
	}
	vector_push(weights, (struct program_weight){program, weight});
}

static int heaviest_first(const void *left, const void *right)
{
	const struct program_weight *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight)
				      : COMPARE(a->program->index, b->program->index);
}

static bool is_executable(const struct program *program)
{
	return program->kind == PROGRAM_FILE && !ends_with(program->name, ".so") &&
	       !strstr(program->name, ".so.");
}

bool program_is_of_system(const struct program *program)
{
	static const char *const prefixes[] = {"ld-",	 "libc.",     "libc-",	  "libm.",	"libm-",
					       "libc++", "libstdc++", "libgcc_s", "libpthread", "libthr."};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (starts_with(program->name, prefixes[i]))
			return true;
	return program->kind != PROGRAM_FILE;
}

static const struct program_weight *find_obvious(const struct program_weight *candidates, size_t count)
{
	const struct program_weight *best = NULL;
	uint64_t in_executables = 0;
	for (size_t i = 0; i < count; i++) {
		const struct program *program = candidates[i].program;
		if (!best && !program_is_of_system(program))
			best = &candidates[i];
		in_executables += is_executable(program) ? candidates[i].weight : 0;
	}
	bool is_obvious = best && is_executable(best->program) &&
			  100 * best->weight >= OBVIOUS_PERCENT * in_executables;
	return is_obvious ? best : NULL;
}

static bool has_namesake(const struct program_weight *candidates, size_t count, const struct program *program)
{
	for (size_t i = 0; i < count; i++)
		if (candidates[i].program != program && candidates[i].program->path == program->path)
			return true;
	return false;
}

static void refuse_to_choose(const struct program_weight *candidates, size_t count, const char *request,
			     struct error *error)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += candidates[i].weight;
	AUTO_BUFFER struct buffer list = {0};
	for (size_t i = 0; i < MIN(count, MOST_CANDIDATES_LISTED); i++) {
		const struct program *program = candidates[i].program;
		buffer_printf(&list, "%s%s (%.1f%%", i ? ", " : "", program->path,
			      100 * (double)candidates[i].weight / (double)total);
		if (has_namesake(candidates, count, program))
			buffer_printf(&list, ", build id %s", show_build_id(&program->build_id).text);
		buffer_add_byte(&list, ')');
	}
	if (count > MOST_CANDIDATES_LISTED)
		buffer_printf(&list, " and %zu more", count - MOST_CANDIDATES_LISTED);
	error_set(error, "%s among %s", request, buffer_text(&list));
}

struct program *main_program_choose(struct program_weights *candidates, const char *request,
				    struct error *error)
{
	if (candidates->count == 1)
		return candidates->at[0].program;
	vector_sort(candidates, heaviest_first);
	const struct program_weight *obvious = find_obvious(candidates->at, candidates->count);
	if (!obvious)
		refuse_to_choose(candidates->at, candidates->count, request, error);
	return obvious ? obvious->program : NULL;
}
