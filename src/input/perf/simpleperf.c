/* Formats: record_file_format.h, record_file.proto and record.h in Android's system/extras/simpleperf. */
#include "input/perf/simpleperf.h"

#include "base/text.h"

enum file_type { TYPE_KERNEL, TYPE_MODULE, TYPE_ELF, TYPE_DEX };

enum simpleperf_record {
	RECORD_KERNEL_SYMBOLS = 32769,
	RECORD_SPLIT = 32772,
	RECORD_SPLIT_END,
	RECORD_UNWINDER_CHAIN = 32775,
	RECORD_UNWINDER_RESULT,
	RECORD_TRACING_DATA,
	RECORD_DEBUG_TEXT,
};

enum { PROTECTION_IS_JIT = 0x4000 };

#define UNKNOWN_OFFSET UINT64_MAX

struct simpleperf_file {
	struct embedded_symbols table;
	uint64_t type;
	uint64_t code_address, code_offset; /* of its first executable segment */
};

struct simpleperf {
	struct names names;
	struct map files_by_path;
	struct buffer split; /* the parts so far of a record that was too large for one */
};

struct simpleperf *simpleperf_of(struct perf_header *header)
{
	if (!header->simpleperf)
		header->simpleperf = NEW(struct simpleperf);
	return header->simpleperf;
}

void simpleperf_free(struct simpleperf *simpleperf)
{
	if (!simpleperf)
		return;
	map_each (entry, &simpleperf->files_by_path) {
		vector_free(&((struct simpleperf_file *)entry->pointer)->table.symbols);
		free(entry->pointer);
	}
	map_free(&simpleperf->files_by_path);
	names_free(&simpleperf->names);
	buffer_free(&simpleperf->split);
	free(simpleperf);
}

static void add_symbol(struct simpleperf_file *file, uint64_t start, uint64_t size, const char *name)
{
	if (name && *name)
		vector_push(&file->table.symbols,
			    (struct symbol){start, start + MIN(size, UINT64_MAX - start), name});
}

static void add_file(struct simpleperf *simpleperf, const char *path, struct simpleperf_file *file)
{
	struct map_entry *entry = map_put(&simpleperf->files_by_path, (uintptr_t)path, 0);
	if (entry->pointer)
		vector_free(&file->table.symbols);
	else
		entry->pointer = memcpy(NEW(struct simpleperf_file), file, sizeof *file);
}

static void read_file(struct simpleperf *simpleperf, struct cursor *entry)
{
	const char *path = names_intern_text(&simpleperf->names, cursor_text(entry));
	struct simpleperf_file file = {.type = cursor_u32(entry)};
	file.code_address = cursor_u64(entry);
	for (uint32_t count = cursor_u32(entry); count && !entry->overrun; count--) {
		uint64_t start = cursor_u64(entry), size = cursor_u32(entry);
		add_symbol(&file, start, size, names_intern_text(&simpleperf->names, cursor_text(entry)));
	}
	file.code_offset = cursor_left(entry) == sizeof(uint64_t) ? cursor_u64(entry) : UNKNOWN_OFFSET;
	add_file(simpleperf, path, &file);
}

/* A field of a protocol buffer: a number, or bytes. */
struct proto_field {
	uint64_t tag, number;
	struct cursor bytes;
};

static bool next_field(struct cursor *message, struct proto_field *field)
{
	enum { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5 };
	if (!cursor_left(message))
		return false;
	uint64_t key = cursor_uleb128(message), type = key & 7;
	field->tag = key >> 3;
	field->number = type == VARINT || type == BYTES ? cursor_uleb128(message) : 0;
	uint64_t size = type == VARINT	   ? 0
			: type == BYTES	   ? field->number
			: type == FIXED_64 ? 8
			: type == FIXED_32 ? 4
					   : UINT64_MAX;
	field->bytes = cursor_take(message, size, 1);
	return !message->overrun;
}

static const char *text_of(struct simpleperf *simpleperf, const struct proto_field *field)
{
	const char *text = (const char *)field->bytes.at;
	return names_intern(&simpleperf->names, text, strnlen(text, cursor_left(&field->bytes)));
}

static void read_symbol2(struct simpleperf *simpleperf, struct simpleperf_file *file, struct cursor *message)
{
	enum { START = 1, SIZE, NAME };
	uint64_t start = 0, size = 0;
	const char *name = NULL;
	for (struct proto_field field; next_field(message, &field);) {
		start = field.tag == START ? field.number : start;
		size = field.tag == SIZE ? field.number : size;
		name = field.tag == NAME ? text_of(simpleperf, &field) : name;
	}
	add_symbol(file, start, size, name);
}

static void read_file2(struct simpleperf *simpleperf, struct cursor *entry)
{
	enum { PATH = 1, TYPE, CODE_ADDRESS, SYMBOL, DEX_FILE, ELF_FILE, MODULE };
	struct simpleperf_file file = {0};
	const char *path = NULL;
	for (struct proto_field field, inner; next_field(entry, &field);) {
		switch (field.tag) {
		case PATH: path = text_of(simpleperf, &field); break;
		case TYPE: file.type = field.number; break;
		case CODE_ADDRESS: file.code_address = field.number; break;
		case SYMBOL: read_symbol2(simpleperf, &file, &field.bytes); break;
		case ELF_FILE:
		case MODULE: file.code_offset = next_field(&field.bytes, &inner) ? inner.number : 0; break;
		default: break;
		}
		entry->overrun |= field.bytes.overrun;
	}
	add_file(simpleperf, path, &file);
}

static void read_each(struct perf_header *header, struct cursor *contents,
		      void (*read_one)(struct simpleperf *, struct cursor *))
{
	struct simpleperf *simpleperf = simpleperf_of(header);
	while (cursor_left(contents) && !contents->overrun) {
		struct cursor entry = cursor_take(contents, cursor_u32(contents), 1);
		read_one(simpleperf, &entry);
		contents->overrun |= entry.overrun;
	}
}

void simpleperf_read_files(struct perf_header *header, struct cursor *contents)
{
	read_each(header, contents, read_file);
}

void simpleperf_read_files2(struct perf_header *header, struct cursor *contents)
{
	read_each(header, contents, read_file2);
}

bool simpleperf_describe(struct simpleperf *simpleperf, uint32_t protection, struct mapped_file *mapped)
{
	static const char kernel_name[] = "[kernel.kallsyms]";
	const char *path = starts_with(mapped->path, kernel_name) ? kernel_name : mapped->path;
	if (path == kernel_name &&
	    !mapped->offset) /* where perf has the address of the symbol that ends the name */
		mapped->offset = mapped->start;
	const char *key = names_find(&simpleperf->names, path, strlen(path));
	struct simpleperf_file *file =
		key ? map_get_pointer(&simpleperf->files_by_path, (uintptr_t)key, 0) : NULL;
	if (!file)
		return false;
	if (protection & PROTECTION_IS_JIT) {
		/* Each batch of methods that ART compiled has a file of its own, with addresses of the run.
		 */
		mapped->offset = mapped->start;
		file->table.shown_name = strstr(path, "jit_zygote_cache") ? "[JIT zygote cache]"
					 : strstr(path, "jit_app_cache")  ? "[JIT app cache]"
									  : NULL;
	} else if (file->type == TYPE_ELF || file->type == TYPE_MODULE) {
		file->table.bias = file->code_address -
				   (file->code_offset != UNKNOWN_OFFSET ? file->code_offset : mapped->offset);
	}
	mapped->symbols = &file->table;
	return true;
}

static bool read_whole_record(struct recording *recording, struct perf_header *header, uint32_t type,
			      struct cursor body)
{
	if (type == RECORD_UNWINDER_CHAIN || type == RECORD_UNWINDER_RESULT || type == RECORD_DEBUG_TEXT)
		return true; /* these serve to debug simpleperf; the samples have the chains */
	struct cursor data = cursor_take(&body, cursor_u32(&body), 1);
	if (type == RECORD_KERNEL_SYMBOLS) {
		recording->machine.system.kallsyms =
			names_intern(&recording->set->names, (const char *)data.at, cursor_left(&data));
	} else if (type == RECORD_TRACING_DATA) {
		header->tracing_data.count = 0;
		buffer_add(&header->tracing_data, data.at, cursor_left(&data));
	} else {
		return false;
	}
	return !body.overrun;
}

bool simpleperf_read_record(struct recording *recording, const struct perf_record *record)
{
	if (record->type != RECORD_SPLIT && record->type != RECORD_SPLIT_END)
		return record->type >= RECORD_KERNEL_SYMBOLS &&
		       read_whole_record(recording, record->header, record->type, record->body);
	struct buffer *split = &simpleperf_of(record->header)->split;
	if (record->type == RECORD_SPLIT) {
		if (split->count < LARGEST_SECTION)
			buffer_add(split, record->body.at, cursor_left(&record->body));
		return split->count < LARGEST_SECTION;
	}
	struct cursor whole = cursor_over(split->at, split->count, record->body.swapped);
	split->count = 0;
	uint32_t type = cursor_u32(&whole);
	cursor_u32(&whole); /* its size */
	return read_whole_record(recording, record->header, type, whole);
}
