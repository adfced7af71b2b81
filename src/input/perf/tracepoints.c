#include "input/perf/tracepoints.h"

#include "base/text.h"

#include <inttypes.h>

#ifdef HAVE_TRACEEVENT
#include <traceevent/event-parse.h>

enum { LONGEST_FORMAT = 64 << 10 };

static void take_fields(struct perf_event *event, const struct tep_event *format, struct names *names)
{
	if (!event->name)
		event->name = format_text("%s:%s", format->system, format->name);
	for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
		vector_push(&event->fields,
			    (struct perf_field){
				    .name = names_intern_text(names, field->name),
				    .offset = (uint32_t)field->offset,
				    .size = (uint32_t)field->size,
				    .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
				    .is_text = field->flags & TEP_FIELD_IS_STRING,
				    .is_array = field->flags & TEP_FIELD_IS_ARRAY,
				    .is_elsewhere = field->flags & TEP_FIELD_IS_DYNAMIC,
				    .is_relative = field->type && starts_with(field->type, "__rel_loc"),
			    });
}

/* libtraceevent gets only the list of fields. The format's last part, a C expression that prints them, is not
 * needed, and a damaged one could crash the library. */
static void read_format(struct perf_header *header, const char *system, struct cursor text,
			struct names *names)
{
	static const char end_of_fields[] = "\nprint fmt:";
	const uint8_t *end = memmem(text.at, cursor_left(&text), end_of_fields, strlen(end_of_fields));
	if (!end || end - text.at > LONGEST_FORMAT)
		return;
	AUTO_FREE char *fields =
		format_text("%.*s%s \"\"\n", (int)(end - text.at), (const char *)text.at, end_of_fields);
	struct tep_handle *library = tep_alloc();
	struct tep_event *format = NULL;
	if (!library)
		out_of_memory();
	if (tep_parse_format(library, &format, fields, strlen(fields), system) == 0 && format)
		vector_each (event, &header->events.list)
			if (event->type == PERF_TYPE_TRACEPOINT && event->config == (uint64_t)format->id &&
			    !event->fields.count)
				take_fields(event, format, names);
	tep_free(library);
}

static void read_system(struct perf_header *header, const char *system, struct cursor *data,
			struct names *names)
{
	for (uint32_t count = cursor_u32(data); count && !data->overrun; count--)
		read_format(header, system, cursor_take(data, cursor_u64(data), 1), names);
}

void perf_tracepoints_describe(struct perf_header *header, struct recording_set *set)
{
	static const char magic[] = "\x17\x08\x44tracing";
	struct cursor data =
		cursor_over(header->tracing_data.at, header->tracing_data.count, header->swapped);
	const uint8_t *start = cursor_bytes(&data, strlen(magic));
	if (!start || memcmp(start, magic, strlen(magic)) != 0)
		return;
	cursor_text(&data);	      /* the version */
	cursor_bytes(&data, 6);	      /* the byte order, and the sizes of a long and a page */
	for (int i = 0; i < 2; i++) { /* the layouts of the kernel's own buffer */
		cursor_text(&data);
		cursor_bytes(&data, cursor_u64(&data));
	}
	read_system(header, "ftrace", &data, &set->names);
	for (uint32_t count = cursor_u32(&data); count && !data.overrun; count--)
		read_system(header, cursor_text(&data), &data, &set->names);
}
#else
void perf_tracepoints_describe(struct perf_header *header, struct recording_set *set)
{
	vector_each (event, &header->events.list)
		if (event->type == PERF_TYPE_TRACEPOINT && event->sample_count)
			warnings_add(
				set->warnings, "no_tracepoint_fields",
				"tracepoints are shown without their fields; build perfreel with libtraceevent-dev to have them");
}
#endif

static struct cursor bytes_of(const struct perf_field *field, struct cursor raw)
{
	struct cursor rest = raw;
	cursor_bytes(&rest, field->offset);
	struct cursor bytes = cursor_take(&rest, field->size ? field->size : cursor_left(&rest), 1);
	if (!field->is_elsewhere || bytes.overrun)
		return bytes;
	uint32_t place = cursor_u32(&bytes);
	rest = field->is_relative ? rest : raw;
	cursor_bytes(&rest, place & 0xffff);
	return cursor_take(&rest, place >> 16, 1);
}

static bool take_number(const struct perf_field *field, struct cursor bytes, uint64_t *number)
{
	switch (field->is_array || field->is_elsewhere ? 0 : field->size) {
	case 1: *number = cursor_u8(&bytes); break;
	case 2: *number = cursor_u16(&bytes); break;
	case 4: *number = cursor_u32(&bytes); break;
	case 8: *number = cursor_u64(&bytes); break;
	default: return false;
	}
	uint64_t sign = field->is_signed ? 1ULL << (8 * field->size - 1) : 0;
	*number = (*number ^ sign) - sign;
	return true;
}

static void add_text(struct buffer *texts, const struct perf_field *field, struct cursor bytes)
{
	enum { MOST_BYTES_SHOWN = 256 };
	if (field->is_text)
		buffer_add(texts, bytes.at, strnlen((const char *)bytes.at, cursor_left(&bytes)));
	for (size_t i = 0; !field->is_text && i < MIN(cursor_left(&bytes), MOST_BYTES_SHOWN); i++)
		buffer_printf(texts, "%02x", bytes.at[i]);
	if (!field->is_text && cursor_left(&bytes) > MOST_BYTES_SHOWN)
		buffer_add_text(texts, "...");
	buffer_add_byte(texts, '\0');
}

void perf_tracepoint_read(const struct perf_event *event, struct cursor raw, struct sample_fields *fields)
{
	fields->count = fields->texts.count = 0;
	vector_each (field, &event->fields) {
		struct cursor bytes = bytes_of(field, raw);
		struct sample_field value = {.name = field->name};
		if (bytes.overrun)
			continue;
		if (!take_number(field, bytes, &value.number)) {
			value.text = "";
			add_text(&fields->texts, field, bytes);
		} else if (field->is_signed && (int64_t)value.number < 0) {
			value.text = "";
			buffer_printf(&fields->texts, "%" PRId64 "%c", (int64_t)value.number, '\0');
		}
		vector_push(fields, value);
	}
	const char *text = fields->texts.at; /* only now is the buffer sure not to be reallocated */
	vector_each (value, fields)
		if (value->text) {
			value->text = text;
			text += strlen(text) + 1;
		}
}
