/* The recording does not say when memory is unmapped. So an anonymous mapping over a library may also be a
 * JIT that got the addresses after a dlclose(), and the samples have to show which it is. An executable is
 * never unloaded, and no JIT takes only whole huge pages out of a library's code. */
#include "recording/moved_code.h"

enum { SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20, FARTHEST_SEGMENT = 1 << 30 };

/* Whether the mapping has only pages that hold some of that range. */
static bool lies_within(const struct mapping *mapping, uint64_t start, uint64_t size)
{
	uint64_t page = (mapping->start | mapping->end) % HUGE_PAGE ? SMALL_PAGE : HUGE_PAGE;
	return mapping->start / page >= start / page &&
	       (mapping->end - 1) / page <= (start + size - 1) / page;
}

/* Sets the candidate's offset, if the program that `known` maps has code where the candidate lies. A process
 * that was attached to may have no file mapping left there, so the program's own segments are asked. */
static bool place_in(struct moved_code *moved, const struct mapping *known)
{
	const struct mapping *mapping = moved->mapping;
	struct program *program = moved->program = known->program;
	const struct segments *segments = &program_peek(program)->segments;
	moved->offset = known->offset + (mapping->start - known->start);
	if (!segments->count)
		return lies_within(mapping, known->start, known->end - known->start);
	vector_each (anchor, segments) {
		if (!anchor->is_code || anchor->offset >= known->offset + (known->end - known->start) ||
		    anchor->offset + anchor->size <= known->offset)
			continue;
		uint64_t bias = known->start + (anchor->offset - known->offset) - anchor->address;
		vector_each (segment, segments) {
			moved->offset = segment->offset + (mapping->start - bias - segment->address);
			if (segment->is_code && lies_within(mapping, segment->address + bias, segment->size))
				return true;
		}
	}
	return false;
}

static const struct mapping *executable_of(const struct address_space *space)
{
	while (space->inherited.space && !space->previous)
		space = space->inherited.space;
	vector_each (mapping, &space->mappings)
		if (mapping->program->kind == PROGRAM_FILE)
			return mapping;
	return NULL;
}

static void examine(struct moved_codes *codes, struct address_space *space, size_t index,
		    const struct mapping *executable)
{
	struct moved_code moved = {&space->mappings.at[index]};
	uint64_t start = moved.mapping->start, end = moved.mapping->end;
	struct space_view before = {space, index};
	bool is_near =
		executable && start - executable->start + FARTHEST_SEGMENT < 2 * (uint64_t)FARTHEST_SEGMENT;
	const struct mapping *neighbours[] = {space_view_find(before, start),
					      space_view_find(before, end - 1),
					      space_view_find(before, start - 1),
					      space_view_find(before, end), is_near ? executable : NULL};
	for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
		const struct mapping *known = neighbours[i];
		if (!known || known->program->kind != PROGRAM_FILE || known->time > moved.mapping->time ||
		    !place_in(&moved, known))
			continue;
		moved.is_likely = (executable && known->program == executable->program) ||
				  (start | end) % HUGE_PAGE == 0;
		vector_push(&codes->candidates, moved);
		map_put(&codes->by_mapping, (uintptr_t)moved.mapping, 0)->value = codes->candidates.count;
		return;
	}
}

struct moved_codes moved_codes_find(const struct recording *recording)
{
	struct moved_codes codes = {0};
	const struct recording_set *set = recording->set;
	for (size_t i = recording->kernel->index + 1; i < set->spaces.count; i++) {
		struct address_space *space = set->spaces.at[i];
		const struct mapping *executable = NULL;
		bool has_looked = false;
		for (size_t index = 0; index < space->mappings.count; index++) {
			if (space->mappings.at[index].program->kind != PROGRAM_GENERATED)
				continue;
			executable = has_looked ? executable : executable_of(space);
			has_looked = true;
			examine(&codes, space, index, executable);
		}
	}
	return codes;
}

bool moved_codes_add_sample(struct moved_codes *codes, const struct mapping *mapping, uint64_t address,
			    bool is_return)
{
	uint64_t number = map_get(&codes->by_mapping, (uintptr_t)mapping, 0);
	struct moved_code *moved = number ? &codes->candidates.at[number - 1] : NULL;
	if (moved)
		fit_evidence_add(&moved->evidence, address - mapping->start + moved->offset, is_return);
	return moved;
}

/* Node.js lists the builtins in its executable in its perf map, but they are never all that runs there. */
static bool is_all_described(const struct moved_code *moved)
{
	struct program *generated = moved->mapping->program;
	if (!program_try_generated(generated))
		return false;
	map_each (sampled, &moved->evidence.offsets)
		if (!code_load_at(&generated->code_loads,
				  sampled->first - moved->offset + moved->mapping->start, UINT64_MAX))
			return false;
	return true;
}

static bool is_moved(const struct moved_code *moved)
{
	enum { ENOUGH_ADDRESSES = 3 };
	if (!moved->evidence.offsets.count)
		return moved->is_likely;
	program_load(moved->program);
	struct fit_score fit = moved->program->file.elf ? fit_measure(moved->program, &moved->evidence)
							: (struct fit_score){0};
	bool fits = moved->is_likely ? !fit_is_mismatch(fit, true)
				     : fit.tested >= ENOUGH_ADDRESSES && !fit.impossible && !fit.unlikely;
	return fits && !is_all_described(moved);
}

void moved_codes_finish(struct moved_codes *codes)
{
	vector_each (moved, &codes->candidates) {
		struct mapping *mapping = moved->mapping;
		if (is_moved(moved)) {
			mapping->program = moved->program;
			mapping->offset = moved->offset;
		} else {
			map_each (sampled, &moved->evidence.offsets)
				fit_evidence_add(&mapping->program->evidence,
						 sampled->first - moved->offset + mapping->start,
						 sampled->second);
		}
		map_free(&moved->evidence.offsets);
	}
	vector_free(&codes->candidates);
	map_free(&codes->by_mapping);
}
