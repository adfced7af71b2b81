/* Writes pprof's profile.proto. A location is an address in its program, as the linker gave it, and each
 * program is one mapping. A location's lines are the inlined functions there, innermost first, and then the
 * real one. */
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
	PERIOD
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { MAPPING_START = 2, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE };

struct site_cost {
	const struct site *site;
	struct cost cost;
};

struct pprof {
	const struct results *results;
	struct buffer *out;
	struct names texts;
	struct map strings, mappings, functions, locations; /* to their ids */

	/* Of one node. */
	VECTOR(struct site_cost) sites;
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

static void add_location(struct pprof *writer, uint64_t id, function_id function, const struct site *site)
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
	for (size_t i = 0; i < count; i++)
		entries[i] = function_entry(writer, i ? chain.functions[i - 1] : function, program,
					    positions[i].file);
	uint64_t mapping = mapping_id(writer, program);

	struct buffer *out = writer->out;
	size_t start = proto_begin(out, LOCATION);
	proto_number(out, ID, id);
	proto_number(out, LOCATION_MAPPING, mapping);
	proto_number(out, LOCATION_ADDRESS, site ? site->address : 0);
	while (count--) {
		size_t line = proto_begin(out, LOCATION_LINE);
		proto_number(out, LINE_FUNCTION, entries[count]);
		proto_number(out, LINE_NUMBER, positions[count].line);
		proto_end(out, line);
	}
	proto_end(out, start);
}

/* `site` may be NULL, or have no address. The location then has no line either. */
static uint64_t location_id(struct pprof *writer, function_id function, const struct site *site)
{
	site = site && site->program ? site : NULL;
	struct map_entry *entry = map_put(&writer->locations, (uintptr_t)site, function);
	if (!entry->value)
		add_location(writer, entry->value = writer->locations.count, function, site);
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
	if (results->resolution.programs.count) /* the first mapping is taken for the main program */
		mapping_id(writer, results->resolution.programs.at[0].program);
}

static void list_callers(struct pprof *writer, const struct site_node *node)
{
	const struct site_node *nodes = writer->results->code.tree.nodes.at;
	writer->callers.count = 0;
	for (; node->parent != SITE_TREE_ROOT; node = &nodes[node->parent])
		proto_varint(&writer->callers,
			     location_id(writer, nodes[node->parent].function, node->call_site));
}

static void add_sample(struct pprof *writer, const struct site_node *node, const struct site *site,
		       struct cost cost)
{
	if (!cost.weight)
		return;
	struct buffer *out = writer->out;
	uint64_t leaf = location_id(writer, node->function, site);
	size_t sample = proto_begin(out, SAMPLE), locations = proto_begin(out, SAMPLE_LOCATIONS);
	proto_varint(out, leaf);
	buffer_add(out, writer->callers.at, writer->callers.count);
	proto_end(out, locations);
	size_t values = proto_begin(out, SAMPLE_VALUES);
	proto_varint(out, cost.weight);
	proto_end(out, values);
	proto_end(out, sample);
}

static int by_site(const void *left, const void *right)
{
	const struct site_cost *a = left, *b = right;
	return COMPARE(a->site->number, b->site->number);
}

/* The ranges of a trace overlap, so an instruction can be in several leaves. */
static void add_node(struct pprof *writer, const struct site_node *node, const struct site_leaf *leaves,
		     size_t count)
{
	if (!count && !node->cost.weight)
		return;
	writer->sites.count = 0;
	for (size_t index = 0; index < count; index++) {
		const struct site_leaf *leaf = &leaves[index];
		const struct site *site = leaf->site;
		for (uint32_t i = 0; i < leaf->site_count; i++, site = site->next)
			vector_push(
				&writer->sites,
				(struct site_cost){site,
						   {share_of_weight(leaf->cost.weight, leaf->site_count, i),
						    leaf->cost.count / leaf->site_count}});
	}
	vector_sort(&writer->sites, by_site);
	list_callers(writer, node);
	add_sample(writer, node, NULL, node->cost);
	vector_each (item, &writer->sites) {
		if (item < &vector_last(&writer->sites) && item[1].site == item->site)
			cost_add(&item[1].cost, item->cost);
		else
			add_sample(writer, node, item->site, item->cost);
	}
}

static bool write_pprof(const struct results *results, struct destination *destination,
			struct error *error UNUSED)
{
	const struct site_tree *tree = &results->code.tree;
	struct pprof writer = {results, &destination->own.bytes};
	add_header(&writer);
	for (size_t node = SITE_TREE_ROOT + 1, first = 0, end = 0; node < tree->nodes.count;
	     node++, first = end) {
		while (end < tree->leaves.count && tree->leaves.at[end].node == node)
			end++;
		add_node(&writer, &tree->nodes.at[node], end > first ? &tree->leaves.at[first] : NULL,
			 end - first);
		destination_spill(destination);
	}
	pprof_add_runs(writer.out, &results->runs);
	vector_free(&writer.sites);
	buffer_free(&writer.callers);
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
