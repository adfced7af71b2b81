/* A runtime names its map by the pid that it sees, and in a container that is not the recorded one. Many
 * containers have a /tmp/perf-1.map. So each file that could be meant is scored by how many of the process's
 * sampled addresses it covers. Address space randomization makes that decisive. Where it is not, no file is
 * used, since the names of another process would look just as right. */
#include "symbols/jit/choice.h"

#include "base/file.h"

struct description {
	char *path;
	struct buffer bytes;
	struct code_loads loads;
	uint64_t score;
};

struct jit_choice {
	struct program *program;
	bool is_jitdump;
	struct description best, second;
};

static void description_free(struct description *description)
{
	free(description->path);
	buffer_free(&description->bytes);
	code_loads_free(&description->loads);
	*description = (struct description){0};
}

static uint64_t count_covered(const struct code_loads *loads, const struct program *program)
{
	uint64_t count = 0;
	map_each (sampled, &program->evidence.offsets)
		count += code_load_at(loads, sampled->first, UINT64_MAX) != NULL;
	return count;
}

/* A trace has no samples, so there the functions within the process's mappings count. */
static uint64_t score_of(const struct code_loads *loads, const struct program *program)
{
	if (program->evidence.offsets.count)
		return count_covered(loads, program);
	uint64_t count = 0;
	vector_each (mapping, &program->mappings)
		count += count_while(i, loads->count, loads->at[i].start < mapping->end) -
			 count_while(i, loads->count, loads->at[i].start < mapping->start);
	return count;
}

/* As the same file does, when it is reached in two ways. */
static bool give_same_names(const struct description *a, const struct description *b,
			    const struct program *program)
{
	map_each (sampled, &program->evidence.offsets) {
		const struct code_load *in_a = code_load_at(&a->loads, sampled->first, UINT64_MAX);
		const struct code_load *in_b = code_load_at(&b->loads, sampled->first, UINT64_MAX);
		if (in_a && in_b && strcmp(in_a->name, in_b->name) != 0)
			return false;
	}
	return program->evidence.offsets.count ||
	       (a->bytes.count == b->bytes.count && memcmp(a->bytes.at, b->bytes.at, a->bytes.count) == 0);
}

static void swap(struct description *a, struct description *b)
{
	struct description kept = *a;
	*a = *b;
	*b = kept;
}

static bool consider(struct file_query *query, const struct offered_file *offered)
{
	struct jit_choice *choice = query->context;
	struct description new = {copy_text(offered->path)};
	read_whole(offered->descriptor, &new.bytes);
	if (choice->is_jitdump)
		jitdump_parse(cursor_over(new.bytes.at, new.bytes.count, false),
			      &choice->program->system->tsc, &new.loads);
	else
		perf_map_parse((char *)buffer_text(&new.bytes), &new.loads);
	code_loads_index(&new.loads);
	new.score = score_of(&new.loads, choice->program);

	if (new.loads.count && (!choice->best.path || new.score > choice->best.score))
		swap(&new, &choice->best);
	if (new.score > choice->second.score && !give_same_names(&new, &choice->best, choice->program))
		swap(&new, &choice->second);
	description_free(&new);
	return false;
}

static void search(struct jit_choice *choice, enum file_role role, const char *path)
{
	struct file_query query = program_query(choice->program);
	query.role = role;
	query.path = path;
	query.accept = consider;
	query.context = choice;
	find_file(&choice->program->programs->finders, &query);
}

/* The right map need not cover all: it lacks code that was unloaded, and often the runtime's stubs. */
static bool is_plausible(const struct description *description, const struct program *program)
{
	return description->score && description->score * 4 >= program->evidence.offsets.count;
}

static bool is_close(double rival_score, double score)
{
	return rival_score > 0.75 * score;
}

/* Another process whose samples the file covers about as well, or NULL. */
static const struct program *find_rival_process(const struct description *description,
						const struct program *program)
{
	double share = (double)description->score / (double)MAX(program->evidence.offsets.count, 1);
	vector_each (each, &program->programs->all) {
		const struct program *other = *each;
		size_t sampled = other->evidence.offsets.count;
		if (other != program && other->kind == PROGRAM_GENERATED && sampled &&
		    is_close((double)count_covered(&description->loads, other) / (double)sampled, share))
			return other;
	}
	return NULL;
}

/* `is_named` if the best has the name that the recording leads to. */
static bool is_certain(const struct jit_choice *choice, bool is_named)
{
	enum { FEW_SAMPLES = 8 };
	struct program *program = choice->program;
	struct file_query query = program_query(program);
	const struct offered_file best = {.path = choice->best.path, .is_named = true};
	const char *remedy = "give the right one with --binary, under the name ";
	const char *name = choice->is_jitdump ? base_name(program->jitdump) : program->name;
	if (is_close((double)choice->second.score, (double)choice->best.score))
		return file_query_reject(&query, &best, REJECTED_AS_UNCERTAIN,
					 "and %s both cover its addresses; %s%s", choice->second.path, remedy,
					 name);
	if (is_named && !choice->best.score && program->evidence.offsets.count > FEW_SAMPLES)
		return file_query_reject(&query, &best, REJECTED_AS_UNCERTAIN,
					 "covers none of its addresses, and must be of another process; %s%s",
					 remedy, name);
	const struct program *rival = is_named ? NULL : find_rival_process(&choice->best, program);
	return !rival || file_query_reject(&query, &best, REJECTED_AS_UNCERTAIN,
					   "could just as well be %s; %s%s", rival->path, remedy, name);
}

static void adopt(struct program *program, struct description *description)
{
	program->described_by = description->path;
	program->description = description->bytes;
	program->code_loads = description->loads;
	*description = (struct description){0};
	code_loads_add_symbols(&program->code_loads, &program->symbols);
}

static bool load_best(struct jit_choice *choice, bool is_named)
{
	bool is_loaded = choice->best.path && is_certain(choice, is_named);
	if (is_loaded)
		adopt(choice->program, &choice->best);
	description_free(&choice->best);
	description_free(&choice->second);
	return is_loaded;
}

/* A map of the recorded pid goes first, unless it does not fit and another does. */
static bool load_perf_map(struct program *program)
{
	struct jit_choice named = {program}, others = {program};
	search(&named, FILE_JIT, program->path);
	if (!is_plausible(&named.best, program))
		search(&others, FILE_ANY_PERF_MAP, NULL);
	bool takes_other = is_plausible(&others.best, program);
	struct jit_choice *unused = takes_other ? &named : &others;
	description_free(&unused->best);
	description_free(&unused->second);
	return load_best(takes_other ? &others : &named, !takes_other);
}

bool jit_load(struct program *program)
{
	struct jit_choice dumps = {program, .is_jitdump = true};
	if (program->jitdump)
		search(&dumps, FILE_JIT, program->jitdump);
	return load_best(&dumps, true) || load_perf_map(program);
}
