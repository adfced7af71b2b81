/* Writes pprof's profile.proto. Each function is one location, and each program one mapping. */
#include "analysis/flat_tree.h"
#include "output/format.h"
#include "output/protobuf.h"

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER };
enum { MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE };

struct pprof {
	struct buffer *out;
	struct functions *functions;
	struct names texts;
	struct map strings, mappings, locations; /* to their ids */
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

static uint64_t mapping_id(struct pprof *writer, const struct program *program)
{
	struct map_entry *entry = map_put(&writer->mappings, (uintptr_t)program, 0);
	if (entry->value)
		return entry->value;
	entry->value = writer->mappings.count;
	uint64_t file = string_id(writer, program ? program->path : "");
	uint64_t build_id = program ? string_id(writer, show_build_id(&program->build_id).text) : 0;
	size_t start = proto_begin(writer->out, MAPPING);
	proto_number(writer->out, ID, entry->value);
	proto_number(writer->out, MAPPING_FILE, file);
	proto_number(writer->out, MAPPING_BUILD_ID, build_id);
	proto_number(writer->out, MAPPING_HAS_FUNCTIONS, true);
	proto_end(writer->out, start);
	return entry->value;
}

static uint64_t location_id(struct pprof *writer, function_id id)
{
	const struct function *function = function_get(writer->functions, id);
	const char *spelled = function_name(writer->functions, id);
	struct map_entry *entry =
		map_put(&writer->locations, (uintptr_t)spelled, (uintptr_t)function->program);
	if (entry->value)
		return entry->value;
	entry->value = writer->locations.count;
	uint64_t name = string_id(writer, spelled),
		 file = string_id(writer, function->file ? function->file : "");
	uint64_t mapping = mapping_id(writer, function->program);

	struct buffer *out = writer->out;
	size_t start = proto_begin(out, FUNCTION);
	proto_number(out, ID, entry->value);
	proto_number(out, FUNCTION_NAME, name);
	proto_number(out, FUNCTION_FILE, file);
	proto_number(out, FUNCTION_LINE, function->line);
	proto_end(out, start);

	start = proto_begin(out, LOCATION);
	proto_number(out, ID, entry->value);
	proto_number(out, LOCATION_MAPPING, mapping);
	size_t line = proto_begin(out, LOCATION_LINE);
	proto_number(out, LINE_FUNCTION, entry->value);
	proto_number(out, LINE_NUMBER, function->line);
	proto_end(out, line);
	proto_end(out, start);
	return entry->value;
}

static void add_header(struct pprof *writer, const struct results *results)
{
	const struct output_settings *settings = results->settings;
	bool is_event = settings->weight == WEIGHT_PERIOD && settings->event;
	const char *unit = weight_unit(settings);
	string_id(writer, "");
	uint64_t name_id = string_id(writer, is_event ? settings->event : weight_names[settings->weight]);
	uint64_t unit_id =
		string_id(writer, settings->weighs_time || strcmp(unit, "bytes") == 0 ? unit : "count");
	size_t start = proto_begin(writer->out, SAMPLE_TYPE);
	proto_number(writer->out, TYPE_NAME, name_id);
	proto_number(writer->out, TYPE_UNIT, unit_id);
	proto_end(writer->out, start);
	if (results->resolution.programs.count) /* the first mapping is taken for the main program */
		mapping_id(writer, results->resolution.programs.at[0].program);
}

static void add_sample(struct buffer *out, const uint64_t *stack, size_t count, uint64_t weight)
{
	size_t sample = proto_begin(out, SAMPLE), locations = proto_begin(out, SAMPLE_LOCATIONS);
	while (count--)
		proto_varint(out, stack[count]);
	proto_end(out, locations);
	size_t values = proto_begin(out, SAMPLE_VALUES);
	proto_varint(out, weight);
	proto_end(out, values);
	proto_end(out, sample);
}

static bool write_pprof(const struct results *results, struct destination *destination,
			struct error *error UNUSED)
{
	struct pprof writer = {&destination->own.bytes, results->functions};
	struct flat_tree flat = call_tree_flatten(&results->tree, MERGE_BY_NAME_AND_PROGRAM);
	VECTOR(uint64_t) stack = {0};
	add_header(&writer, results);
	vector_each (item, &flat) {
		stack.count = item->depth;
		vector_push(&stack, location_id(&writer, item->function));
		if (item->self)
			add_sample(writer.out, stack.at, stack.count, item->self);
		destination_spill(destination);
	}
	vector_free(&stack);
	vector_free(&flat);
	map_free(&writer.strings);
	map_free(&writer.mappings);
	map_free(&writer.locations);
	names_free(&writer.texts);
	return true;
}

const struct format pprof_format = {
	.name = "pprof",
	.suffixes = {".pprof", ".pb.gz"},
	.purpose = "profile.proto, for pprof",
	.how_to_open = "open it with pprof or go tool pprof",
	.needs = NEEDS_CALL_TREE,
	.is_binary = true,
	.write = write_pprof,
};
