#include "analysis/compare/stored_runs.h"

#include "timeline/event.h"

#include <inttypes.h>
#include <zlib.h>

enum { VARINT, FIXED_64, BYTES, FIXED_32 = 5 };
enum { LAST_PROFILE_FIELD = 15 };

struct field {
	uint64_t number, value;
	struct cursor bytes;
};

/* False at the end of the message, and at damage, which sets its `overrun`. */
static bool next_field(struct cursor *message, struct field *field)
{
	if (!cursor_left(message))
		return false;
	uint64_t tag = cursor_uleb128(message);
	*field = (struct field){tag >> 3, .bytes = cursor_over(NULL, 0, false)};
	switch (tag & 7) {
	case VARINT: field->value = cursor_uleb128(message); break;
	case FIXED_64: field->value = cursor_u64(message); break;
	case BYTES: field->bytes = cursor_take(message, cursor_uleb128(message), 1); break;
	case FIXED_32: field->value = cursor_u32(message); break;
	default: message->overrun = true;
	}
	message->overrun |= !field->number;
	return !message->overrun;
}

uint32_t stored_runs_checksum(const void *bytes, size_t size)
{
	return (uint32_t)crc32_z(0, bytes, size);
}

/* Text can parse as a field or two, but has no control characters other than those of its layout. */
bool stored_runs_is_pprof(struct cursor start)
{
	enum { FIELDS_TRIED = 2 };
	const uint8_t *first = start.at;
	struct field field;
	for (int i = 0; i < FIELDS_TRIED; i++)
		if (!next_field(&start, &field) || field.number > LAST_PROFILE_FIELD)
			return false;
	for (const uint8_t *at = first; at < start.at; at++)
		if (*at < '\t')
			return true;
	return false;
}

static const char *text_of(struct runs *runs, const struct field *field)
{
	const char *text = (const char *)field->bytes.at;
	return names_intern(&runs->names, text, strnlen(text, cursor_left(&field->bytes)));
}

/* Names that differ only in bytes that cannot be printed are stored alike, so two entries may be one
 * function. */
struct parser {
	struct runs *runs;
	VECTOR(uint32_t) indices;
};

static bool read_function(struct parser *parser, struct cursor message)
{
	struct run_function function = {"", "", ""};
	for (struct field field; next_field(&message, &field);) {
		if (field.number == RUN_FUNCTION_NAME)
			function.name = text_of(parser->runs, &field);
		else if (field.number == RUN_FUNCTION_PROGRAM)
			function.program = text_of(parser->runs, &field);
		else if (field.number == RUN_FUNCTION_IFUNC)
			function.ifunc = text_of(parser->runs, &field);
	}
	vector_push(&parser->indices, runs_add_function(parser->runs, function));
	return !message.overrun;
}

static bool read_nodes(struct parser *parser, struct run *run, struct cursor numbers)
{
	while (cursor_left(&numbers)) {
		uint64_t function = cursor_uleb128(&numbers), depth = cursor_uleb128(&numbers);
		uint64_t deepest = run->nodes.count ? vector_last(&run->nodes).depth + 1 : 0;
		if (function >= parser->indices.count || depth > MIN(deepest, DEEPEST_EVENT))
			return false;
		struct run_node node = {parser->indices.at[function], (uint32_t)depth};
		node.self = cursor_uleb128(&numbers);
		node.calls = cursor_uleb128(&numbers);
		node.samples = cursor_uleb128(&numbers);
		vector_push(&run->nodes, node);
	}
	return !numbers.overrun;
}

static bool read_run(struct parser *parser, struct cursor message)
{
	vector_push(&parser->runs->list, (struct run){0});
	for (struct field field; next_field(&message, &field);)
		if (field.number == RUN_NODES &&
		    !read_nodes(parser, &vector_last(&parser->runs->list), field.bytes))
			return false;
	return !message.overrun && parser->runs->list.count <= MOST_RUNS;
}

static bool read_field(struct parser *parser, const struct field *field)
{
	struct runs *runs = parser->runs;
	switch (field->number) {
	case RUNS_WEIGHT: runs->weight = weight_named(text_of(runs, field)); break;
	case RUNS_EVENT: runs->event = text_of(runs, field); break;
	case RUNS_IS_EVENT_A_CLOCK: runs->is_event_a_clock = field->value; break;
	case RUNS_HAS_CALLS: runs->has_calls = field->value; break;
	case RUNS_SELECTION: runs->selection = text_of(runs, field); break;
	case RUNS_LOSS: runs->loss = text_of(runs, field); break;
	case RUNS_LOSS_PERCENT: memcpy(&runs->loss_percent, &field->value, sizeof runs->loss_percent); break;
	case RUNS_FUNCTION: return read_function(parser, field->bytes);
	case RUNS_RUN: return read_run(parser, field->bytes);
	default: break;
	}
	return true;
}

static bool read_runs(struct runs *runs, struct cursor message)
{
	struct parser parser = {runs};
	bool is_fine = true;
	for (struct field field; is_fine && next_field(&message, &field);)
		is_fine = read_field(&parser, &field);
	vector_free(&parser.indices);
	return is_fine && !message.overrun;
}

static bool refuse_damage(const char *path, struct error *error)
{
	return fail(
		error,
		"%s: this pprof file is damaged or cut short; copy it again as a binary file, or make a new baseline",
		path);
}

static bool read_envelope(struct runs *runs, struct cursor envelope, const char *path, struct error *error)
{
	struct field fields[ENVELOPE_CHECKSUM + 1] = {0};
	for (struct field field; next_field(&envelope, &field);)
		if (field.number < COUNT_OF(fields))
			fields[field.number] = field;
	uint64_t format = fields[ENVELOPE_FORMAT].value;
	struct cursor content = fields[ENVELOPE_RUNS].bytes;
	if (!envelope.overrun && format > STORED_RUNS_FORMAT)
		return fail(error,
			    "%s: a baseline of format %" PRIu64
			    ", and this perfreel knows only %d; upgrade it, or make a new baseline",
			    path, format, STORED_RUNS_FORMAT);
	if (envelope.overrun || !format || !content.at ||
	    fields[ENVELOPE_CHECKSUM].value != stored_runs_checksum(content.at, cursor_left(&content)) ||
	    !read_runs(runs, content) || !runs->list.count)
		return refuse_damage(path, error);
	return runs->weight != WEIGHT_DEFAULT ||
	       fail(error,
		    "%s: this perfreel does not know the baseline's weight; upgrade it, or make a new baseline",
		    path);
}

bool stored_runs_parse(struct runs *runs, struct cursor profile, const char *path, struct error *error)
{
	struct field envelope = {0};
	size_t count = 0;
	profile.swapped = IS_HOST_BIG_ENDIAN;
	for (struct field field; next_field(&profile, &field);) {
		count += field.number == PROFILE_ENVELOPE;
		envelope = field.number == PROFILE_ENVELOPE ? field : envelope;
	}
	if (profile.overrun)
		return refuse_damage(path, error);
	if (count > 1)
		return fail(error, "%s: holds several pprof files end to end; give each its own --baseline",
			    path);
	if (!count)
		return fail(
			error,
			"%s: this pprof file lacks what a comparison needs, since it is cut short, or another program or "
			"an older perfreel wrote it; make a new one with perfreel -o pprof:FILE",
			path);
	return read_envelope(runs, envelope.bytes, path, error);
}
