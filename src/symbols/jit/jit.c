/* Formats: Linux's tools/perf/Documentation, jitdump-specification.txt and jit-interface.txt. */
#include "symbols/jit/jit.h"

#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

enum { JITDUMP_MAGIC = 0x4a695444, RECORD_HEADER_SIZE = 16, TIMES_ARE_TSC = 1 };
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

void jitdump_parse(struct cursor file, const struct tsc_conversion *tsc, struct code_loads *loads)
{
	struct cursor header = file;
	uint32_t magic = cursor_u32(&header);
	if (magic != JITDUMP_MAGIC && magic != __builtin_bswap32(JITDUMP_MAGIC))
		return;
	header.swapped = file.swapped = magic != JITDUMP_MAGIC;
	cursor_u32(&header); /* the version */
	cursor_bytes(&file, cursor_u32(&header));
	cursor_bytes(&header, 20); /* the machine, padding, the pid and the time */
	bool is_tsc = cursor_u64(&header) & TIMES_ARE_TSC && tsc->multiplier;

	struct map by_index = {0};
	while (cursor_left(&file)) {
		uint32_t type = cursor_u32(&file), size = cursor_u32(&file);
		uint64_t time = cursor_u64(&file);
		struct code_load load = {.time = is_tsc ? tsc_to_nanoseconds(tsc, time) : time};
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
		if (start >= end || (*line != ' ' && *line != '\t'))
			continue;
		struct code_load load = {start, end, .name = line + strspn(line, " \t")};
		const char *arrow = java_inline_arrow(load.name);
		if (arrow) {
			line[arrow - line] = '\0';
			load.inlined = arrow + strlen("->");
		}
		vector_push(loads, load);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct code_load *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

static int by_time(const void *left, const void *right)
{
	const struct code_load *const *a = left, *const *b = right;
	return (*a)->time != (*b)->time ? COMPARE((*a)->time, (*b)->time) : COMPARE((*a)->order, (*b)->order);
}

static bool overlaps_another(const struct code_loads *loads, const struct code_load *load)
{
	return (load > loads->at && load[-1].reach > load->start) ||
	       (load < &vector_last(loads) && load[1].start < load->end);
}

const struct code_load *code_load_at(const struct code_loads *loads, uint64_t address, uint64_t time)
{
	size_t before = count_while(i, loads->count, loads->at[i].start <= address);
	if (!before || loads->at[before - 1].reach <= address)
		return NULL;
	if (!overlaps_another(loads, &loads->at[before - 1]))
		return &loads->at[before - 1];
	size_t made = count_while(i, loads->overlapping.count, loads->overlapping.at[i]->time <= time);
	struct ranges_over found = range_index_find(&loads->index, address, made);
	return loads->overlapping.at[found.last_made != NO_RANGE ? found.last_made : found.next_to_come];
}

const struct code_load *code_load_named(const struct code_loads *loads, uint64_t address, const char *name)
{
	const struct code_load *found = NULL;
	for (size_t left = count_while(i, loads->count, loads->at[i].start <= address);
	     left && loads->at[left - 1].reach > address; left--) {
		const struct code_load *load = &loads->at[left - 1];
		if (load->end <= address || strcmp(load->name, name) != 0)
			continue;
		if (found)
			return NULL;
		found = load;
	}
	return found;
}

static struct address_range range_of_load(const void *loads, size_t number)
{
	const struct code_load *load = ((const struct code_load *const *)loads)[number];
	return (struct address_range){load->start, load->end};
}

static void index_overlaps(struct code_loads *loads)
{
	vector_each (load, loads)
		if (overlaps_another(loads, load))
			vector_push(&loads->overlapping, load);
	vector_sort(&loads->overlapping, by_time);
	range_index_build(&loads->index, loads->overlapping.at, loads->overlapping.count, range_of_load);
}

void code_loads_free(struct code_loads *loads)
{
	range_index_free(&loads->index);
	vector_free(&loads->overlapping);
	vector_free(loads);
}

void code_loads_index(struct code_loads *loads)
{
	uint64_t reach = 0;
	for (size_t i = 0; i < loads->count; i++)
		loads->at[i].order = i;
	vector_sort(loads, by_start);
	vector_each (load, loads)
		load->reach = reach = MAX(reach, load->end);
	index_overlaps(loads);
}

void code_loads_add_symbols(const struct code_loads *loads, struct symbol_table *symbols)
{
	vector_each (load, loads)
		if (code_load_at(loads, load->start, UINT64_MAX) == load)
			symbol_table_add(symbols, (struct symbol){load->start, load->end, load->name});
	symbol_table_finish(symbols, 0);
}
