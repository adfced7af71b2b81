/* Writes pprof's profile.proto. A location is an address in its program, as the linker gave it, and each
 * program is one mapping. A location's lines are the inlined functions there, innermost first, and then the
 * real one.
 *
 * A sample has to spell out its whole stack, so a large tree (analysis/site_tree.h) gets as few as will add
 * up right. A location is then a line, and the pooled lines of each function are dealt out to its stacks. */
#include "output/format.h"
#include "output/pprof_runs.h"
#include "output/protobuf.h"
#include "symbols/dwarf/inlines.h"

enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING_TABLE,
	DURATION = 10,
	PERIOD_TYPE,
	PERIOD,
	COMMENT
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { MAPPING_START = 2, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE };

struct location_weight {
	uint64_t location, weight;
};

struct location_weights {
	struct location_weight *at;
	size_t count, capacity;
};

/* What is written for a node. Nodes whose stacks have the same locations leave it to the first of them. */
struct path {
	uint32_t parent, call_location;
	uint32_t first; /* the node that stands for it */
	uint64_t unplaced, pooled;
};

struct pprof {
	const struct results *results;
	const struct site_tree *tree;
	struct buffer *out;
	struct names texts;
	struct map strings, mappings, functions, locations; /* to their ids */
	uint64_t location_count;
	struct map pairs, locations_by_lines;  /* see location_of_lines() */
	struct path *paths;		       /* by node */
	VECTOR(struct location_weights) pools; /* by function */

	/* Of one node. */
	struct location_weights own;
	struct buffer callers; /* their locations, encoded */
};

/* The fields of a profile may come in any order, so a string is written when it is first needed. */
static uint64_t string_id(struct pprof *writer, const char *text)
{
	struct map_entry *entry =
		map_put(&writer->strings, (uintptr_t)names_intern_text(&writer->texts, text), 0);
	if (!entry->value) {
		entry->value = writer->strings.count;
		proto_text(writer->out, STRING_TABLE, text);
	}
	return entry->value - 1;
}

/* pprof works out the load address from these, and gets 0. */
static void add_code_extent(struct buffer *out, const struct program *program)
{
	const struct load_segment *first = NULL, *last = NULL;
	vector_each (segment, &program->segments) {
		first = !first && segment->is_code ? segment : first;
		last = segment->is_code ? segment : last;
	}
	if (!first)
		return;
	proto_number(out, MAPPING_START, first->address);
	proto_number(out, MAPPING_LIMIT, last->address + last->size);
	proto_number(out, MAPPING_OFFSET, first->offset);
}

/* The flags tell pprof that there is nothing left for it to look up. */
static uint64_t mapping_id(struct pprof *writer, const struct program *program)
{
	struct map_entry *entry = map_put(&writer->mappings, (uintptr_t)program, 0);
	if (entry->value)
		return entry->value;
	entry->value = writer->mappings.count;
	uint64_t file = string_id(writer, program ? program->path : "");
	uint64_t build_id =
		program ? string_id(writer, show_build_id(program->build_id.size ? &program->build_id
										 : &program->file.build_id)
						    .text)
			: 0;
	size_t start = proto_begin(writer->out, MAPPING);
	proto_number(writer->out, ID, entry->value);
	if (program)
		add_code_extent(writer->out, program);
	proto_number(writer->out, MAPPING_FILE, file);
	proto_number(writer->out, MAPPING_BUILD_ID, build_id);
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED; flag++)
		proto_number(writer->out, flag, true);
	proto_end(writer->out, start);
	return entry->value;
}

/* pprof takes a line to be in its function's file, so a function has an entry for each file that it has code
 * in. */
static uint64_t function_entry(struct pprof *writer, function_id id, struct program *program,
			       const char *file)
{
	const struct function *function = function_get(writer->results->functions, id);
	const struct source_text *source =
		sources_find(&writer->results->line_finder->sources, program, file);
	uint64_t name = string_id(writer, function_name(writer->results->functions, id));
	uint64_t path = string_id(writer, source ? source->path : "");
	struct map_entry *entry =
		map_put(&writer->functions, name << 32 | path, (uintptr_t)function->program);
	if (entry->value)
		return entry->value;
	entry->value = writer->functions.count;
	size_t start = proto_begin(writer->out, FUNCTION);
	proto_number(writer->out, ID, entry->value);
	proto_number(writer->out, FUNCTION_NAME, name);
	proto_number(writer->out, FUNCTION_FILE, path);
	proto_number(writer->out, FUNCTION_LINE, file && file == function->file ? function->line : 0);
	proto_end(writer->out, start);
	return entry->value;
}

static uint64_t number_pair(struct pprof *writer, uint64_t first, uint64_t second)
{
	struct map_entry *entry = map_put(&writer->pairs, first, second);
	return entry->value = entry->value ? entry->value : writer->pairs.count;
}

/* The one entry for all addresses that have these lines. */
static struct map_entry *location_of_lines(struct pprof *writer, function_id function,
					   const struct inlined_chain *chain,
					   const struct source_position *positions, size_t count)
{
	uint64_t number = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t line = (uint64_t)(i ? chain->functions[i - 1] : function) << 32 | positions[i].line;
		number = number_pair(writer, number_pair(writer, number, line), (uintptr_t)positions[i].file);
	}
	return map_put(&writer->locations_by_lines, number, 0);
}

static uint64_t add_location(struct pprof *writer, function_id function, const struct site *site)
{
	const struct function *known = function_get(writer->results->functions, function);
	struct program *program = site ? site->program : known->program;
	struct inlined_chain chain;
	struct source_position positions[DEEPEST_INLINING + 1];
	uint64_t entries[DEEPEST_INLINING + 1];
	positions[0] = (struct source_position){0};
	if (site)
		line_finder_frames(writer->results->line_finder, program, site->address, &chain, positions);
	else if (program && known->start) /* pprof would list a function of another file apart */
		positions[0].file = program_function_line(program, known->start).file;
	size_t count = site && !writer->results->settings->hides_inlined ? chain.count + 1 : 1;
	bool is_by_line = site_tree_is_large(writer->tree);
	if (is_by_line) {
		struct map_entry *same = location_of_lines(writer, function, &chain, positions, count);
		if (same->value)
			return same->value;
		same->value = writer->location_count + 1;
	}
	for (size_t i = 0; i < count; i++)
		entries[i] = function_entry(writer, i ? chain.functions[i - 1] : function, program,
					    positions[i].file);
	uint64_t mapping = mapping_id(writer, program);

	struct buffer *out = writer->out;
	size_t start = proto_begin(out, LOCATION);
	proto_number(out, ID, ++writer->location_count);
	proto_number(out, LOCATION_MAPPING, mapping);
	proto_number(out, LOCATION_ADDRESS, site && !is_by_line ? site->address : 0);
	while (count--) {
		size_t line = proto_begin(out, LOCATION_LINE);
		proto_number(out, LINE_FUNCTION, entries[count]);
		proto_number(out, LINE_NUMBER, positions[count].line);
		proto_end(out, line);
	}
	proto_end(out, start);
	return writer->location_count;
}

/* `site` may be NULL, or have no address. The location then has no line either. */
static uint64_t location_id(struct pprof *writer, function_id function, const struct site *site)
{
	site = site && site->program ? site : NULL;
	struct map_entry *entry = map_put(&writer->locations, (uintptr_t)site, function);
	if (!entry->value)
		entry->value = add_location(writer, function, site);
	return entry->value;
}

static void add_type(struct pprof *writer, unsigned field, const char *name, const char *unit)
{
	uint64_t name_id = string_id(writer, name), unit_id = string_id(writer, unit);
	size_t start = proto_begin(writer->out, field);
	proto_number(writer->out, TYPE_NAME, name_id);
	proto_number(writer->out, TYPE_UNIT, unit_id);
	proto_end(writer->out, start);
}

static void add_header(struct pprof *writer)
{
	const struct results *results = writer->results;
	const struct output_settings *settings = results->settings;
	const struct code_costs *code = &results->code;
	const char *name = settings->weight == WEIGHT_PERIOD && settings->event
				   ? settings->event
				   : weight_names[settings->weight];
	const char *unit =
		settings->weighs_time || settings->weight == WEIGHT_BYTES ? weight_unit(settings) : "count";
	bool has_period = !settings->has_calls && settings->weight < WEIGHT_BYTES && code->whole.count;
	string_id(writer, "");
	add_type(writer, SAMPLE_TYPE, name, unit);
	add_type(writer, PERIOD_TYPE, name, unit);
	proto_number(writer->out, PERIOD, has_period ? code->whole.weight / code->whole.count : 1);
	if (settings->weight < WEIGHT_BYTES)
		proto_number(writer->out, DURATION, code->last_time - MIN(code->first_time, code->last_time));
	if (site_tree_is_large(writer->tree))
		proto_number(writer->out, COMMENT,
			     string_id(writer,
				       "Lines and stacks are measured, but which line ran under which stack "
				       "is known only for heavy stacks; see perfreel-lines(7)."));
	if (results->resolution.programs.count) /* the first mapping is taken for the main program */
		mapping_id(writer, results->resolution.programs.at[0].program);
}

static void find_paths(struct pprof *writer)
{
	const struct site_node *nodes = writer->tree->nodes.at;
	struct path *paths = writer->paths = allocate_zeroed(writer->tree->nodes.count, sizeof *paths);
	struct map firsts = {0};
	for (uint32_t i = SITE_TREE_ROOT + 1; i < writer->tree->nodes.count; i++) {
		const struct site_node *node = &nodes[i];
		uint32_t parent = paths[node->parent].first;
		uint64_t call = parent ? location_id(writer, nodes[parent].function, node->call_site) : 0;
		struct map_entry *first = map_put(&firsts, parent, call << 32 | node->function);
		first->value = first->value ? first->value : i;
		paths[i] = (struct path){parent, (uint32_t)call, (uint32_t)first->value};
		paths[first->value].unplaced += node->unplaced;
		paths[first->value].pooled += node->pooled;
	}
	map_free(&firsts);
}

static int by_location(const void *left, const void *right)
{
	const struct location_weight *a = left, *b = right;
	return COMPARE(a->location, b->location);
}

/* Leaves one item for each location. */
static void add_up(struct location_weights *items)
{
	size_t count = 0;
	vector_sort(items, by_location);
	vector_each (item, items) {
		if (count && items->at[count - 1].location == item->location)
			items->at[count - 1].weight += item->weight;
		else
			items->at[count++] = *item;
	}
	items->count = count;
}

static void add_weight(struct location_weights *items, uint64_t location, uint64_t weight)
{
	if (items->count && vector_last(items).location == location)
		vector_last(items).weight += weight;
	else
		vector_push(items, (struct location_weight){location, weight});
}

static void fill_pools(struct pprof *writer)
{
	const struct sites *sites = &writer->results->code.sites;
	AUTO_FREE uint64_t *weights = allocate_zeroed(sites->all.count, sizeof *weights);
	vector_each (leaf, &writer->tree->pool) {
		const struct site *site = leaf->site;
		for (uint32_t i = 0; i < leaf->site_count; i++, site = site->next)
			weights[site->number] += share_of_weight(leaf->weight, leaf->site_count, i);
	}
	vector_extend_to(&writer->pools, writer->results->functions->count);
	for (size_t i = 0; i < sites->all.count; i++) {
		const struct site *site = sites->all.at[i];
		if (weights[i])
			add_weight(&writer->pools.at[site->function],
				   location_id(writer, site->function, site), weights[i]);
	}
	vector_each (pool, &writer->pools)
		add_up(pool);
}

/* Each line taken uses up either the line or the weight, so the samples are as many as lines plus stacks. */
static void take_from_pool(struct pprof *writer, function_id function, uint64_t weight)
{
	while (weight) {
		struct location_weights *pool = &writer->pools.at[function];
		struct location_weight *line = &vector_last(pool);
		uint64_t taken = MIN(weight, line->weight);
		add_weight(&writer->own, line->location, taken);
		weight -= taken;
		line->weight -= taken;
		pool->count -= !line->weight;
	}
}

static void take_leaf(struct pprof *writer, function_id function, const struct site_leaf *leaf)
{
	const struct site *site = leaf->site;
	for (uint32_t i = 0; i < MIN(leaf->site_count, leaf->weight); i++, site = site->next)
		add_weight(&writer->own, location_id(writer, function, site),
			   share_of_weight(leaf->weight, leaf->site_count, i));
}

static void add_samples(struct pprof *writer, const struct path *path)
{
	struct buffer *out = writer->out;
	writer->callers.count = 0;
	for (; path->parent != SITE_TREE_ROOT; path = &writer->paths[path->parent])
		proto_varint(&writer->callers, path->call_location);
	add_up(&writer->own);
	vector_each (item, &writer->own) {
		size_t sample = proto_begin(out, SAMPLE), locations = proto_begin(out, SAMPLE_LOCATIONS);
		proto_varint(out, item->location);
		buffer_add(out, writer->callers.at, writer->callers.count);
		proto_end(out, locations);
		size_t values = proto_begin(out, SAMPLE_VALUES);
		proto_varint(out, item->weight);
		proto_end(out, values);
		proto_end(out, sample);
	}
}

static bool write_pprof(const struct results *results, struct destination *destination,
			struct error *error UNUSED)
{
	const struct site_tree *tree = &results->code.tree;
	struct pprof writer = {results, tree, &destination->own.bytes};
	add_header(&writer);
	find_paths(&writer);
	fill_pools(&writer);
	for (size_t node = SITE_TREE_ROOT + 1, leaf = 0; node < tree->nodes.count; node++) {
		const struct path *path = &writer.paths[node];
		function_id function = tree->nodes.at[node].function;
		writer.own.count = 0;
		if (path->unplaced)
			add_weight(&writer.own, location_id(&writer, function, NULL), path->unplaced);
		take_from_pool(&writer, function, path->pooled);
		while (leaf < tree->leaves.count && tree->leaves.at[leaf].node == node)
			take_leaf(&writer, function, &tree->leaves.at[leaf++]);
		if (writer.own.count)
			add_samples(&writer, path);
		destination_spill(destination);
	}
	pprof_add_runs(writer.out, &results->runs);
	vector_each (pool, &writer.pools)
		vector_free(pool);
	vector_free(&writer.pools);
	vector_free(&writer.own);
	free(writer.paths);
	buffer_free(&writer.callers);
	map_free(&writer.pairs);
	map_free(&writer.locations_by_lines);
	map_free(&writer.strings);
	map_free(&writer.mappings);
	map_free(&writer.functions);
	map_free(&writer.locations);
	names_free(&writer.texts);
	return true;
}

const struct format pprof_format = {
	.name = "pprof",
	.suffixes = {".pprof", ".pb.gz"},
	.purpose = "profile.proto, for pprof and --baseline",
	.how_to_open = "open it with pprof or go tool pprof",
	.needs = NEEDS_SITES | NEEDS_SITE_TREE | NEEDS_RUNS,
	.is_binary = true,
	.write = write_pprof,
};
