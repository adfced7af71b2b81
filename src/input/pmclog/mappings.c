#include "input/pmclog/mappings.h"

enum { LARGEST_MISSING_FILE = 256 << 20 };

struct mapping_target {
	struct pmclog_mappings *mappings;
	struct origin origin;
	uint64_t space;
};

void pmclog_mappings_note_start(struct pmclog_mappings *mappings, const struct pmclog_record *record,
				uint64_t space)
{
	vector_push(&mappings->starts, (struct mapping_start){space, record->address});
	if (record->program_base)
		vector_push(&mappings->starts, (struct mapping_start){space, record->program_base});
}

static int by_space_and_address(const void *left, const void *right)
{
	const struct mapping_start *a = left, *b = right;
	return a->space != b->space ? COMPARE(a->space, b->space) : COMPARE(a->address, b->address);
}

static void map(struct mapping_target target, const struct pmclog_image *image, struct code_range range)
{
	builder_map(target.mappings->builder, target.origin,
		    &(struct mapped_file){.start = range.address,
					  .size = range.size,
					  .offset = range.offset,
					  .kind = PROGRAM_FILE,
					  .path = image->path,
					  .is_shared = target.origin.pid == PMCLOG_KERNEL_PID});
}

/* A file that is missing is taken to reach to the next one, so that the user learns what it costs. */
static void map_missing(struct mapping_target target, const struct pmclog_image *image, uint64_t address)
{
	const struct mapping_start *starts = target.mappings->starts.at, start = {target.space, address};
	size_t count = target.mappings->starts.count;
	size_t next = count_while(i, count, by_space_and_address(&starts[i], &start) <= 0);
	uint64_t size = LARGEST_MISSING_FILE;
	if (next < count && starts[next].space == target.space)
		size = MIN(size, starts[next].address - address);
	map(target, image, (struct code_range){.address = address, .size = size});
}

/* `base` is how far the file was moved, or where it starts if it is missing. */
static void map_image(struct mapping_target target, const struct pmclog_image *image, uint64_t base)
{
	if (!image->code.count)
		map_missing(target, image, base);
	vector_each (code, &image->code)
		map(target, image,
		    (struct code_range){code->address + (image->is_movable ? base : 0), code->size,
					code->offset});
}

/* The kernel logs where a module starts, but for a process the first page of each segment of code. */
static void add_file(struct mapping_target target, const struct pmclog_record *record)
{
	struct map *later_segments = &target.mappings->later_segments;
	bool is_of_kernel = record->pid == PMCLOG_KERNEL_PID;
	const struct pmclog_image *image = pmclog_image(&target.mappings->images, record->text, is_of_kernel);
	if (map_get(later_segments, target.space, record->address) == (uintptr_t)image)
		return;
	uint64_t page_mask = UINT64_MAX << record->page_shift, base = record->address;
	if (image->code.count)
		base -= (is_of_kernel ? image->lowest_address : image->code.at[0].address) & page_mask;
	for (size_t i = 1; i < image->code.count; i++)
		map_put(later_segments, target.space, base + (image->code.at[i].address & page_mask))->value =
			(uintptr_t)image;
	map_image(target, image, base);
}

/* Before version 10 there is only the address of the first instruction, which is the run-time linker's. */
static void add_exec_by_entry(struct mapping_target target, const struct pmclog_image *program,
			      const struct pmclog_image *linker, uint64_t entry)
{
	struct pmclog_mappings *mappings = target.mappings;
	if (!program->is_movable || !linker)
		map_image(target, program, program->is_movable ? entry - program->entry : 0);
	else if (!mappings->unplaced_count++)
		mappings->first_unplaced = program->path;
	if (linker && linker->code.count)
		map_image(target, linker, entry - linker->entry);
}

static void add_exec(struct mapping_target target, const struct pmclog_record *record)
{
	struct pmclog_images *images = &target.mappings->images;
	const struct pmclog_image *program = pmclog_image(images, record->text, false);
	const struct pmclog_image *linker =
		program->interpreter ? pmclog_image(images, program->interpreter, false) : NULL;
	if (target.mappings->version < 10) {
		add_exec_by_entry(target, program, linker, record->address);
		return;
	}
	map_image(target, program, record->program_base);
	if (linker)
		map_image(target, linker, record->address);
}

void pmclog_mappings_add(struct pmclog_mappings *mappings, const struct pmclog_record *record, uint64_t space)
{
	if (!mappings->are_starts_sorted)
		vector_sort(&mappings->starts, by_space_and_address);
	mappings->are_starts_sorted = true;
	struct mapping_target target = {mappings, {record->time, record->pid, record->pid, NO_CPU}, space};
	if (record->kind == PMCLOG_EXEC)
		add_exec(target, record);
	else
		add_file(target, record);
}

void pmclog_mappings_finish(struct pmclog_mappings *mappings)
{
	const struct recording *recording = mappings->builder->recording;
	if (mappings->unplaced_count)
		warnings_add(
			recording->set->warnings, "unplaced_program",
			"%s: hwpmc version %u does not log where a position-independent program is loaded, so the code "
			"of %s%s is [unknown]; link with -no-pie, or attach to the running process with pmcstat -t",
			recording->name, mappings->version, mappings->first_unplaced,
			mappings->unplaced_count > 1 ? " and its like" : "");
	pmclog_images_free(&mappings->images);
	vector_free(&mappings->starts);
	map_free(&mappings->later_segments);
}
