/* Formats: Linux's tools/perf/Documentation, jitdump-specification.txt and jit-interface.txt. */
#include "image/jit.h"

#include "base/text.h"
#include "image/program.h"

enum { JITDUMP_MAGIC = 0x4a695444, RECORD_HEADER_SIZE = 16 };
enum { CODE_LOAD, CODE_MOVE };

static void parse_load(struct cursor *body, struct code_load *load, struct map *by_index, size_t position)
{
	cursor_bytes(body, 16); /* pid, tid and an address that is the same as the next */
	load->start = cursor_u64(body);
	uint64_t size = cursor_u64(body), index = cursor_u64(body);
	load->end = load->start + size;
	load->name = cursor_text(body);
	load->bytes = size <= cursor_left(body) ? body->end - size : NULL;
	map_put(by_index, index, 0)->value = position + 1;
}

static void parse_move(struct cursor *body, struct code_load *load, const struct map *by_index,
		       const struct code_loads *loads)
{
	cursor_bytes(body, 24); /* the same, and the old address */
	uint64_t start = cursor_u64(body);
	cursor_u64(body); /* the size, which does not change */
	uint64_t position = map_get(by_index, cursor_u64(body), 0);
	if (position && position <= loads->count) {
		const struct code_load *moved = &loads->at[position - 1];
		*load = (struct code_load){start, start + (moved->end - moved->start), load->time,
					   moved->name, moved->bytes};
	}
}

void jitdump_parse(struct cursor file, struct code_loads *loads)
{
	struct cursor header = file;
	uint32_t magic = cursor_u32(&header);
	if (magic != JITDUMP_MAGIC && magic != __builtin_bswap32(JITDUMP_MAGIC))
		return;
	header.swapped = file.swapped = magic != JITDUMP_MAGIC;
	cursor_u32(&header); /* the version */
	cursor_bytes(&file, cursor_u32(&header));

	struct map by_index = {0};
	while (cursor_left(&file)) {
		uint32_t type = cursor_u32(&file), size = cursor_u32(&file);
		struct code_load load = {.time = cursor_u64(&file)};
		struct cursor body = cursor_take(&file, (uint64_t)size - RECORD_HEADER_SIZE, 1);
		if (type == CODE_LOAD)
			parse_load(&body, &load, &by_index, loads->count);
		else if (type == CODE_MOVE)
			parse_move(&body, &load, &by_index, loads);
		if (!body.overrun && load.start < load.end)
			vector_push(loads, load);
	}
	map_free(&by_index);
}

void perf_map_parse(char *text, struct code_loads *loads)
{
	for (char *line; (line = strsep(&text, "\r\n"));) {
		uint64_t start = strtoull(line, &line, 16), end = start + strtoull(line, &line, 16);
		if (start < end && (*line == ' ' || *line == '\t'))
			vector_push(loads,
				    (struct code_load){start, end, .name = line + strspn(line, " \t")});
	}
}

static bool read_description(struct program *program, const char *path)
{
	const struct search_paths *search = program->programs->search;
	free(program->described_by);
	return read_whole(locate_recorded_file(search, path, &program->described_by), &program->description);
}

static int by_start(const void *left, const void *right)
{
	const struct code_load *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

static bool is_newer(const struct code_load *a, const struct code_load *b)
{
	return a->time != b->time ? a->time > b->time : a->order > b->order;
}

const struct code_load *code_load_at(const struct code_loads *loads, uint64_t address, uint64_t time)
{
	const struct code_load *last_made = NULL, *next_to_come = NULL;
	size_t i = count_while(index, loads->count, loads->at[index].start <= address);
	while (i-- && loads->at[i].reach > address) {
		const struct code_load *load = &loads->at[i];
		if (address >= load->end)
			continue;
		if (load->time <= time && (!last_made || is_newer(load, last_made)))
			last_made = load;
		if (load->time > time && (!next_to_come || is_newer(next_to_come, load)))
			next_to_come = load;
	}
	return last_made ? last_made : next_to_come;
}

/* Those who know no time get the last code at each address. */
static void settle(struct program *program)
{
	struct code_loads *loads = &program->code_loads;
	uint64_t reach = 0;
	for (size_t i = 0; i < loads->count; i++)
		loads->at[i].order = i;
	vector_sort(loads, by_start);
	vector_each (load, loads)
		load->reach = reach = MAX(reach, load->end);
	vector_each (load, loads)
		if (code_load_at(loads, load->start, UINT64_MAX) == load)
			symbol_table_add(&program->symbols,
					 (struct symbol){load->start, load->end, load->name});
	symbol_table_finish(&program->symbols, 0);
}

bool jit_load(struct program *program)
{
	struct buffer *description = &program->description;
	if (program->jitdump && read_description(program, program->jitdump))
		jitdump_parse(cursor_over(description->at, description->count, false), &program->code_loads);
	if (!program->code_loads.count && read_description(program, program->path))
		perf_map_parse((char *)buffer_text(description), &program->code_loads);
	settle(program);
	return program->code_loads.count;
}
