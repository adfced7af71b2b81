#include "symbols/dwarf/lines.h"

#include "symbols/dwarf/line_table.h"
#include "symbols/go/frames.h"
#include "symbols/program.h"

#include <dwarf.h>

struct unit_lines {
	Dwarf_Die entry;
	bool is_read;
	struct line_table table;
	struct source_files files;
	VECTOR(const char *) paths; /* of the files, made on first use */
};

struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct line_index {
	VECTOR(struct unit_lines) units;
	VECTOR(struct unit_range) ranges; /* by start */
	struct map checksums;		  /* by path */
};

/* A function that several units define, as C++ templates are, counts as the first one's. */
static int by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

static void add_unit(struct line_index *index, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
		if (start > 1 && start < end) /* or else the linker discarded it */
			vector_push(&index->ranges, (struct unit_range){start, end, index->units.count});
	vector_push(&index->units, (struct unit_lines){*entry});
}

static struct line_index *index_of(struct program *program)
{
	if (program->lines)
		return program->lines;
	struct line_index *index = program->lines = NEW(struct line_index);
	Dwarf *dwarf = debug_info_open(program);
	Dwarf_Die entry;
	uint8_t type;
	for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL) == 0;)
		if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
		    dwarf_hasattr(&entry, DW_AT_stmt_list))
			add_unit(index, &entry);
	vector_sort(&index->ranges, by_start);
	return index;
}

static struct unit_lines *read_unit(struct program *program, struct unit_lines *unit)
{
	if (unit->is_read)
		return unit;
	struct debug_info *info = &program->debug_info;
	struct line_program opcodes;
	if (!debug_info_line_header(info, &unit->entry, &unit->files, &opcodes) ||
	    !line_table_read(opcodes, &unit->table))
		debug_info_note_loss(info, info->file.path, "has a damaged line table");
	vector_extend_to(&unit->paths, unit->files.count);
	unit->is_read = true;
	return unit;
}

static const char *path_of(struct program *program, struct unit_lines *unit, size_t index)
{
	if (index >= unit->files.count || !unit->files.at[index].name)
		return NULL;
	if (!unit->paths.at[index]) {
		const struct source_file *file = &unit->files.at[index];
		AUTO_FREE char *path = debug_info_file_path(&unit->entry, file);
		unit->paths.at[index] = functions_keep_text(&program->programs->functions, path);
		if (file->checksum)
			map_put(&program->lines->checksums, (uintptr_t)unit->paths.at[index], 0)->pointer =
				(void *)file->checksum;
	}
	return unit->paths.at[index];
}

static struct source_position position_of(struct program *program, struct unit_lines *unit,
					  const struct line_row *row)
{
	const char *path = row ? path_of(program, unit, row->file) : NULL;
	return path ? (struct source_position){path, row->line, row->column} : (struct source_position){0};
}

struct source_position program_line_locked(struct program *program, uint64_t address)
{
	if (program->go_table)
		return go_line(program, address);
	struct line_index *index = index_of(program);
	size_t before = count_while(i, index->ranges.count, index->ranges.at[i].start <= address);
	if (!before || address >= index->ranges.at[before - 1].end)
		return (struct source_position){0};
	struct unit_lines *unit = read_unit(program, &index->units.at[index->ranges.at[before - 1].unit]);
	return position_of(program, unit, line_table_find(&unit->table, address));
}

static struct line_index *lock_index(struct program *program)
{
	program_load(program);
	pthread_mutex_lock(&program->lock);
	return index_of(program);
}

struct source_position program_line(struct program *program, uint64_t address)
{
	lock_index(program);
	struct source_position position = program_line_locked(program, address);
	pthread_mutex_unlock(&program->lock);
	return position;
}

bool program_has_lines(struct program *program)
{
	bool has_lines = lock_index(program)->ranges.count || program->go_table;
	pthread_mutex_unlock(&program->lock);
	return has_lines;
}

static void add_spans(struct program *program, const struct unit_range *range, struct line_spans *spans)
{
	struct unit_lines *unit = read_unit(program, &program->lines->units.at[range->unit]);
	const struct line_table *table = &unit->table;
	uint64_t address = MAX(range->start, spans->count ? vector_last(spans).end : 0);
	while (address < range->end) {
		const struct line_row *row = line_table_find(table, address);
		struct source_position position = position_of(program, unit, row);
		size_t next =
			row ? 0
			    : count_while(i, table->sequences.count, table->sequences.at[i].start <= address);
		uint64_t end = row			       ? row[1].address
			       : next < table->sequences.count ? table->sequences.at[next].start
							       : range->end;
		if (position.line)
			vector_push(spans, (struct line_span){address, MIN(end, range->end), position});
		address = end;
	}
}

struct line_spans program_line_spans(struct program *program)
{
	const struct line_index *index = lock_index(program);
	struct line_spans spans = program->go_table ? go_line_spans(program) : (struct line_spans){0};
	vector_each (range, &index->ranges)
		if (range == &vector_last(&index->ranges) || range[1].start != range->start)
			add_spans(program, range, &spans);
	pthread_mutex_unlock(&program->lock);
	return spans;
}

const uint8_t *program_source_checksum(struct program *program, const char *file)
{
	const uint8_t *checksum = map_get_pointer(&lock_index(program)->checksums, (uintptr_t)file, 0);
	pthread_mutex_unlock(&program->lock);
	return checksum;
}

void line_index_free(struct line_index *index)
{
	if (!index)
		return;
	vector_each (unit, &index->units) {
		line_table_free(&unit->table);
		vector_free(&unit->files);
		vector_free(&unit->paths);
	}
	vector_free(&index->units);
	vector_free(&index->ranges);
	map_free(&index->checksums);
	free(index);
}
