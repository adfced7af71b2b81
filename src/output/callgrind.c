/* Writes the format of Valgrind's manual, "Callgrind Format Specification". A cost line is an address, a
 * source line and the events. As in Valgrind, inlined code counts for the function that it lies in, under its
 * own file. */
#include "output/format.h"
#include "symbols/code.h"

#include <ctype.h>
#include <inttypes.h>

enum name_kind { NAME_OF_OBJECT, NAME_OF_FILE, NAME_OF_FUNCTION, NAME_KINDS };

struct callgrind {
	const struct results *results;
	struct buffer *out;
	bool has_count, has_weight, is_count_first;
	struct map name_ids[NAME_KINDS];
	struct map entries;	     /* by function: the first of its sites that has an address */
	const char *file, *own_file; /* of the last cost line, and of its function */
};

static const char unknown[] = "???";

/* A name is spelled out once, and goes by its number from then on. */
static void add_name(struct callgrind *writer, const char *key, enum name_kind kind, const char *name)
{
	struct map_entry *id = map_put(&writer->name_ids[kind], (uintptr_t)name, 0);
	bool is_new = !id->value;
	if (is_new)
		id->value = writer->name_ids[kind].count;
	buffer_printf(writer->out, "%s=(%" PRIu64 ")%s", key, id->value, is_new ? " " : "");
	if (is_new)
		add_printable(writer->out, name);
	buffer_add_byte(writer->out, '\n');
}

static void add_cost(struct callgrind *writer, struct cost cost)
{
	char *out = buffer_room(writer->out, 64);
	if (writer->has_count && writer->is_count_first)
		out = put_decimal(stpcpy(out, " "), cost.count);
	if (writer->has_weight)
		out = put_decimal(stpcpy(out, " "), cost.weight);
	if (writer->has_count && !writer->is_count_first)
		out = put_decimal(stpcpy(out, " "), cost.count);
	*out++ = '\n';
	buffer_commit(writer->out, out);
}

static void add_position(struct callgrind *writer, uint64_t address, unsigned line)
{
	char *out = put_hex(stpcpy(buffer_room(writer->out, 64), "0x"), address);
	buffer_commit(writer->out, put_decimal(stpcpy(out, " "), line));
}

/* Readers take an event's name to be one word. */
static char *name_of_weight(const struct output_settings *settings)
{
	bool is_event = settings->weight == WEIGHT_PERIOD && settings->event;
	char *name = copy_text(is_event ? settings->event : weight_names[settings->weight]);
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return name;
}

static void add_header(struct callgrind *writer)
{
	const struct results *results = writer->results;
	const struct output_settings *settings = results->settings;
	struct buffer *out = writer->out;
	writer->is_count_first = settings->has_calls;
	writer->has_count = results->code.whole.count && settings->weight != WEIGHT_SAMPLES &&
			    settings->weight < WEIGHT_BYTES;
	writer->has_weight = settings->weight != WEIGHT_INSTRUCTIONS || !writer->has_count;
	AUTO_FREE char *weight = name_of_weight(settings);

	buffer_add_text(out, "# callgrind format\nversion: 1\ncreator: perfreel " PACKAGE_VERSION "\ncmd: ");
	add_printable(out, results->set->recordings.at[0]->name);
	buffer_add_text(out, "\npositions: instr line\n");
	if (writer->has_weight)
		buffer_printf(out, "event: %s : %s (%s)\n", weight, weight, weight_unit(settings));
	buffer_printf(out,
		      "events:%s%s%s%s\nsummary:", writer->has_count && writer->is_count_first ? " Ir" : "",
		      writer->has_weight ? " " : "", writer->has_weight ? weight : "",
		      writer->has_count && !writer->is_count_first ? " samples" : "");
	add_cost(writer, results->code.whole);
}

struct function_entry {
	const char *object, *file, *name;
	uint64_t address;
	unsigned line;
};

/* KCachegrind runs objdump on it, and shows its base name, which a copy in a cache does not keep. */
static const char *path_of_object(const struct program *program)
{
	const char *found = program->file.path;
	return found && strcmp(base_name(found), program->name) == 0 ? found : program->path;
}

static struct function_entry entry_of(struct callgrind *writer, function_id id)
{
	const struct results *results = writer->results;
	const struct function *function = function_get(results->functions, id);
	const struct site *site = map_get_pointer(&writer->entries, id, 0);
	uint64_t address = function->start;
	if (site && !address) /* a function of text, or of a JIT */
		address = function_get(results->functions, program_function(site->program, site->address))
				  ->start;
	struct source_line line =
		line_finder_line(results->line_finder, site ? site->program : function->program, address);
	return (struct function_entry){function->program ? path_of_object(function->program) : unknown,
				       line.source ? line.source->path : unknown,
				       function_name(results->functions, id), address, line.number};
}

static void begin_function(struct callgrind *writer, function_id function)
{
	struct function_entry entry = entry_of(writer, function);
	buffer_add_byte(writer->out, '\n');
	add_name(writer, "ob", NAME_OF_OBJECT, entry.object);
	add_name(writer, "fl", NAME_OF_FILE, entry.file);
	add_name(writer, "fn", NAME_OF_FUNCTION, entry.name);
	writer->file = writer->own_file = entry.file;
}

/* Returns the site's line. */
static unsigned move_to_file(struct callgrind *writer, const struct site *site)
{
	struct source_line line =
		line_finder_line(writer->results->line_finder, site->program, site->address);
	const char *file = line.source ? line.source->path : writer->own_file;
	if (file != writer->file)
		add_name(writer, file == writer->own_file ? "fe" : "fi", NAME_OF_FILE, file);
	writer->file = file;
	return line.number;
}

/* A sampled caller is known by the last byte of its call. */
static uint64_t start_of_call(const struct site *site)
{
	struct instruction call;
	bool is_last_byte =
		site->program && !site->size && code_call_ends_at(site->program, site->address + 1, &call);
	return is_last_byte ? site->address + 1 - call.size : site->address;
}

/* Readers mistake the cost of no calls for the caller's own. So samples count as calls, and so does a call
 * that began before the trace. */
static void add_call(struct callgrind *writer, const struct call_cost *call, unsigned line)
{
	struct function_entry callee = entry_of(writer, call->callee);
	uint64_t calls = writer->results->settings->has_calls ? call->calls : call->inclusive.count;
	add_name(writer, "cob", NAME_OF_OBJECT, callee.object);
	add_name(writer, "cfi", NAME_OF_FILE, callee.file);
	add_name(writer, "cfn", NAME_OF_FUNCTION, callee.name);
	buffer_printf(writer->out, "calls=%" PRIu64 " ", MAX(calls, 1));
	add_position(writer, callee.address, callee.line);
	buffer_add_byte(writer->out, '\n');
	add_position(writer, start_of_call(call->site), line);
	add_cost(writer, call->inclusive);
}

static void add_sites(struct callgrind *writer, struct destination *destination)
{
	const struct code_costs *code = &writer->results->code;
	function_id function = FUNCTION_NONE;
	size_t next_call = 0;
	vector_each (each, &code->sites.all) {
		const struct site *site = *each;
		bool has_cost = site->cost.weight || site->cost.count;
		if (!has_cost && (next_call == code->calls.count || code->calls.at[next_call]->site != site))
			continue;
		if (site->function != function)
			begin_function(writer, function = site->function);
		unsigned line = move_to_file(writer, site);
		if (has_cost) {
			add_position(writer, site->address, line);
			add_cost(writer, site->cost);
		}
		for (; next_call < code->calls.count && code->calls.at[next_call]->site == site; next_call++)
			add_call(writer, code->calls.at[next_call], line);
		destination_spill(destination);
	}
}

static bool write_callgrind(const struct results *results, struct destination *destination,
			    struct error *error UNUSED)
{
	struct callgrind writer = {results, &destination->own.bytes};
	vector_each (site, &results->code.sites.all)
		if ((*site)->program && !map_get(&writer.entries, (*site)->function, 0))
			map_put(&writer.entries, (*site)->function, 0)->pointer = *site;
	add_header(&writer);
	add_sites(&writer, destination);
	buffer_add_text(writer.out, "\ntotals:");
	add_cost(&writer, results->code.whole);
	for (size_t kind = 0; kind < NAME_KINDS; kind++)
		map_free(&writer.name_ids[kind]);
	map_free(&writer.entries);
	return true;
}

const struct format callgrind_format = {
	.name = "callgrind",
	.suffixes = {".callgrind"},
	.purpose = "lines, instructions and calls, for KCachegrind",
	.how_to_open = "open it with kcachegrind or callgrind_annotate",
	.needs = NEEDS_SITES | NEEDS_LINES,
	.write = write_callgrind,
};
