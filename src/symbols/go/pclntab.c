/* Format: pcHeader, _func and moduledata in Go's src/runtime/symtab.go and runtime2.go, and inlinedCall in
 * symtabinl.go.
 *
 * The header leads to a sorted list of functions. Each function has tables that map its addresses to a value:
 * to a file, to a line, and to an entry of its inline tree. The trees lie outside the table, at offsets from
 * an address that only the runtime's module data has. */
#include "symbols/go/pclntab.h"

enum go_format { GO_1_16, GO_1_18, GO_1_20, GO_FORMATS };
enum { INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3, HEADER_START = 8 };

struct go_table {
	const struct elf_file *file;
	enum go_format format;
	unsigned quantum, word_size; /* the unit of distances in code, and the size of a pointer */
	uint64_t function_count;
	uint64_t text, function_data; /* the addresses that offsets count from */
	struct cursor names, units, files, values, functions;
};

struct go_function {
	uint64_t start;
	uint32_t name, file_table, line_table, inline_table, unit, first_line;
	uint64_t inline_tree; /* its address, or 0 */
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return cursor_u32(&bytes);
}

static const char *text_at(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return cursor_text(&bytes);
}

static uint64_t take_word(const struct go_table *table, struct cursor *bytes)
{
	return table->word_size == 8 ? cursor_u64(bytes) : cursor_u32(bytes);
}

static bool read_header(struct go_table *table, struct cursor whole)
{
	static const uint32_t magics[GO_FORMATS] = {0xfffffffa, 0xfffffff0, 0xfffffff1};
	struct cursor header = whole;
	uint32_t magic = cursor_u32(&header);
	for (table->format = 0; magics[table->format] != magic;)
		if (++table->format == GO_FORMATS)
			return false;
	uint16_t padding = cursor_u16(&header);
	table->quantum = cursor_u8(&header);
	table->word_size = cursor_u8(&header);
	table->function_count = take_word(table, &header);
	take_word(table, &header); /* the number of files */
	table->text = table->format >= GO_1_18 ? take_word(table, &header) : 0;
	struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
				  &table->functions};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = from(whole, take_word(table, &header));
	return !padding && table->quantum && table->quantum <= 4 &&
	       (table->word_size == 4 || table->word_size == 8) && table->function_count &&
	       table->function_count < cursor_left(&table->functions) / 8;
}

/* Returns its address, or 0. A C linker merges its section into another, which then has to be searched. */
static uint64_t find_header(struct go_table *table)
{
	const struct elf_file *file = table->file;
	struct elf_section section;
	if (elf_file_find_section(file, ".gopclntab", &section) ||
	    elf_file_find_section(file, ".data.rel.ro.gopclntab", &section))
		return read_header(table, elf_section_bytes(file, &section)) ? section.header.sh_addr : 0;
	if (!elf_file_find_section(file, ".go.buildinfo", &section) ||
	    !elf_file_find_section(file, ".data.rel.ro", &section))
		return 0;
	struct cursor bytes = elf_section_bytes(file, &section);
	for (size_t offset = 0; offset < cursor_left(&bytes); offset += HEADER_START)
		if (read_header(table, from(bytes, offset)))
			return section.header.sh_addr + offset;
	return 0;
}

/* Where the runtime's module data has these, in words. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FUNCTION_DATA_1_18 = 38, MODULE_FUNCTION_DATA_1_20 = 40 };

/* Some linkers leave the pointers of a position-independent program to its relocations alone. */
static struct map read_relocations(const struct elf_file *file)
{
	struct map addends = {0};
	GElf_Rela relocation;
	for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
		Elf_Data *data =
			section.header.sh_type == SHT_RELA ? elf_getdata(section.handle, NULL) : NULL;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++)
			if (relocation.r_addend && !GELF_R_SYM(relocation.r_info))
				map_put(&addends, relocation.r_offset, 0)->value =
					(uint64_t)relocation.r_addend;
	}
	return addends;
}

static uint64_t pointer_at(const struct go_table *table, const struct elf_section *section,
			   const struct map *addends, uint64_t index)
{
	uint64_t offset = index * table->word_size;
	struct cursor bytes = from(elf_section_bytes(table->file, section), offset);
	uint64_t stored = take_word(table, &bytes);
	return stored ? stored : map_get(addends, section->header.sh_addr + offset, 0);
}

/* It has no symbol in a stripped program, but starts with pointers to the header and to the names. */
static void read_module_data(struct go_table *table, uint64_t header, uint64_t names)
{
	struct elf_section section;
	if (!elf_file_find_section(table->file, ".go.module", &section) &&
	    !elf_file_find_section(table->file, ".noptrdata", &section))
		return;
	struct map addends = read_relocations(table->file);
	struct cursor bytes = elf_section_bytes(table->file, &section);
	for (uint64_t i = 0; i < cursor_left(&bytes) / table->word_size; i++) {
		if (pointer_at(table, &section, &addends, i) != header ||
		    pointer_at(table, &section, &addends, i + MODULE_NAMES) != names)
			continue;
		uint64_t index =
			table->format == GO_1_18 ? MODULE_FUNCTION_DATA_1_18 : MODULE_FUNCTION_DATA_1_20;
		table->text = pointer_at(table, &section, &addends, i + MODULE_TEXT);
		table->function_data = pointer_at(table, &section, &addends, i + index);
		break;
	}
	map_free(&addends);
}

struct go_table *go_table_open(const struct elf_file *file)
{
	struct go_table table = {file};
	uint64_t header = find_header(&table);
	if (!header)
		return NULL;
	struct cursor start = elf_file_bytes_at(file, header);
	if (table.format >= GO_1_18)
		read_module_data(&table, header, header + (uint64_t)(table.names.at - start.at));
	if (table.format >= GO_1_18 && !table.text)
		return NULL;
	return memcpy(NEW(struct go_table), &table, sizeof table);
}

void go_table_free(struct go_table *table)
{
	free(table);
}

/* The list has pairs of a function's start and the offset of its description, and then the last one's end. */
static uint64_t list_word(const struct go_table *table, uint64_t index)
{
	if (table->format >= GO_1_18)
		return u32_at(table->functions, 4 * index);
	struct cursor bytes = from(table->functions, table->word_size * index);
	return take_word(table, &bytes);
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	return table->text + list_word(table, 2 * index);
}

static uint64_t read_inline_tree(const struct go_table *table, struct cursor data)
{
	if (table->format >= GO_1_18) {
		uint32_t offset = u32_at(data, 4 * INLINE_TREE_DATA);
		return offset != UINT32_MAX && table->function_data ? table->function_data + offset : 0;
	}
	cursor_bytes(&data, (size_t)(data.at - table->functions.at) % table->word_size); /* padding */
	cursor_take(&data, INLINE_TREE_DATA, table->word_size);
	return take_word(table, &data);
}

static struct go_function read_function(const struct go_table *table, uint64_t index)
{
	struct go_function function = {.start = start_of(table, index)};
	struct cursor bytes = from(table->functions, list_word(table, 2 * index + 1));
	cursor_bytes(&bytes, table->format >= GO_1_18 ? 4 : table->word_size); /* its start */
	function.name = cursor_u32(&bytes);
	cursor_bytes(&bytes, 12); /* of its arguments, its deferred calls and its stack pointer */
	function.file_table = cursor_u32(&bytes);
	function.line_table = cursor_u32(&bytes);
	uint32_t table_count = cursor_u32(&bytes);
	function.unit = cursor_u32(&bytes);
	function.first_line = table->format >= GO_1_20 ? cursor_u32(&bytes) : 0;
	cursor_bytes(&bytes, 3); /* flags */
	uint8_t data_count = cursor_u8(&bytes);
	function.inline_table = u32_at(cursor_take(&bytes, table_count, 4), 4 * INLINE_INDEX_TABLE);
	if (data_count > INLINE_TREE_DATA)
		function.inline_tree = read_inline_tree(table, bytes);
	return function;
}

void go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
	for (uint64_t i = 0; i < table->function_count; i++) {
		struct go_function function = read_function(table, i);
		const char *name = text_at(table->names, function.name);
		if (*name && function.start < start_of(table, i + 1))
			symbol_table_add(symbols, (struct symbol){function.start, start_of(table, i + 1),
								  name, .binding = BINDING_GLOBAL});
	}
}

struct run {
	int32_t value; /* -1 if there is none */
	uint64_t end;
};

/* A table is a list of changes to the value, each with the length of code that then has that value. */
struct run_reader {
	struct cursor bytes;
	unsigned quantum;
	uint64_t start;
	struct run run;
};

static struct run_reader begin_runs(const struct go_table *table, const struct go_function *function,
				    uint32_t offset)
{
	return (struct run_reader){from(table->values, offset),
				   table->quantum,
				   function->start,
				   {-1, offset ? function->start : UINT64_MAX}};
}

/* The addresses that are asked for must not go back. */
static struct run run_at(struct run_reader *reader, uint64_t address)
{
	struct run *run = &reader->run;
	while (run->end <= address && run->end != UINT64_MAX) {
		uint32_t change = (uint32_t)cursor_uleb128(&reader->bytes);
		uint64_t length = cursor_uleb128(&reader->bytes) * reader->quantum;
		uint32_t value = (uint32_t)run->value + (change & 1 ? ~(change >> 1) : change >> 1);
		bool is_end = reader->bytes.overrun || !length || (!change && run->end != reader->start);
		*run = is_end ? (struct run){-1, UINT64_MAX}
			      : (struct run){(int32_t)value, run->end + length};
	}
	return *run;
}

static struct run look_up(const struct go_table *table, const struct go_function *function, uint32_t offset,
			  uint64_t address)
{
	struct run_reader reader = begin_runs(table, function, offset);
	return run_at(&reader, address);
}

static struct go_frame frame_of(const struct go_table *table, const struct go_function *function,
				int32_t file, int32_t line)
{
	const char *path =
		file < 0 ? ""
			 : text_at(table->files,
				   u32_at(table->units, 4 * ((uint64_t)function->unit + (uint64_t)file)));
	return (struct go_frame){.file = *path ? path : NULL, .line = (unsigned)MAX(line, 0)};
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
				uint64_t address)
{
	return frame_of(table, function, look_up(table, function, function->file_table, address).value,
			look_up(table, function, function->line_table, address).value);
}

void go_table_add_lines(const struct go_table *table, struct line_spans *spans)
{
	for (uint64_t i = 0; i < table->function_count; i++) {
		struct go_function function = read_function(table, i);
		struct run_reader files = begin_runs(table, &function, function.file_table);
		struct run_reader lines = begin_runs(table, &function, function.line_table);
		uint64_t at = MAX(function.start, spans->count ? vector_last(spans).end : 0);
		for (uint64_t limit = start_of(table, i + 1), end; at < limit; at = end) {
			struct run file = run_at(&files, at), line = run_at(&lines, at);
			struct go_frame frame = frame_of(table, &function, file.value, line.value);
			end = MIN(MIN(file.end, line.end), limit);
			if (frame.file && frame.line)
				vector_push(spans, (struct line_span){at, end, {frame.file, frame.line}});
		}
	}
}

/* Names the frame if `*address` is in inlined code, and moves that to an instruction with the call's line. */
static bool step_out(const struct go_table *table, const struct go_function *function, uint64_t *address,
		     struct go_frame *frame)
{
	int32_t index = look_up(table, function, function->inline_table, *address).value;
	if (index < 0 || !function->inline_tree)
		return false;
	bool is_new = table->format >= GO_1_20;
	struct cursor call = from(elf_file_bytes_at(table->file, function->inline_tree),
				  (uint64_t)index * (is_new ? 16 : 20) + (is_new ? 4 : 12));
	uint32_t name = cursor_u32(&call);
	*address = function->start + cursor_u32(&call);
	frame->first_line = is_new ? cursor_u32(&call) : 0;
	frame->name = text_at(table->names, name);
	/* A later Go may move the trees, and then this is not the start of a name. */
	return !call.overrun && name && *frame->name && !frame->name[-1];
}

size_t go_table_frames(const struct go_table *table, uint64_t address, struct go_frame *frames, size_t room,
		       uint64_t *valid_until)
{
	uint64_t before = count_while(i, table->function_count + 1, start_of(table, i) <= address);
	if (before <= table->function_count)
		*valid_until = MIN(*valid_until, start_of(table, before));
	if (!before || before > table->function_count)
		return 0;
	struct go_function function = read_function(table, before - 1);
	uint64_t end = look_up(table, &function, function.inline_table, address).end;
	*valid_until = MIN(*valid_until, end);
	size_t count = 0;
	do
		frames[count++] = frame_at(table, &function, address);
	while (count < room && step_out(table, &function, &address, &frames[count - 1]));
	frames[count - 1].name = text_at(table->names, function.name);
	frames[count - 1].first_line =
		function.first_line ? function.first_line : frame_at(table, &function, function.start).line;
	return count;
}
