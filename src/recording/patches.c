#include "recording/patches.h"

static const uint8_t *keep(struct patches *patches, const uint8_t *bytes, size_t size)
{
	return memcpy(arena_allocate(&patches->bytes, size), bytes, size);
}

void patches_add(struct patches *patches, struct patch patch)
{
	patch.before = keep(patches, patch.before, patch.size_before);
	patch.after = keep(patches, patch.after, patch.size_after);
	patches->longest = MAX(patches->longest, patch_size(&patch));
	vector_push(&patches->by_address, patch);
}

static int by_address_then_time(const void *left, const void *right)
{
	const struct patch *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->time, b->time);
}

void patches_finish(struct patches *patches)
{
	vector_sort(&patches->by_address, by_address_then_time);
}

void patches_free(struct patches *patches)
{
	vector_free(&patches->by_address);

	arena_free(&patches->bytes);
}

/* A byte is what the last patch before `time` made it, or else what the first one after it found. */
static bool patch_byte(const struct patch *first, const struct patch *end, uint64_t time, uint64_t address,
		       uint8_t *byte)
{
	const struct patch *last = NULL, *next = NULL;
	for (const struct patch *patch = first; patch < end; patch++) {
		uint64_t offset = address - patch->address;
		if (patch->time <= time && offset < patch->size_after && (!last || patch->time >= last->time))
			last = patch;
		if (patch->time > time && offset < patch->size_before && (!next || patch->time < next->time))
			next = patch;
	}
	if (last || next)
		*byte = last ? last->after[address - last->address] : next->before[address - next->address];
	return last || next;
}

struct patched_code code_at_time(const struct patches *patches, const struct mapping *mapping,
				 uint64_t address, uint64_t time)
{
	uint64_t linked = mapping_program_address(mapping, address);
	const struct code_load *load = code_load_at(&mapping->program->code_loads, linked, time);
	struct cursor bytes = load && load->bytes ? cursor_over(load->bytes + (linked - load->start),
								load->end - linked, false)
						  : program_bytes(mapping->program, linked);
	struct patched_code code = {.size = MIN(cursor_left(&bytes), PATCHED_CODE_SIZE),
				    .version = load ? load->order : 0};
	memcpy(code.bytes, bytes.at, code.size);
	const struct patch *all = patches->by_address.at;
	size_t count = patches->by_address.count;
	if (!count)
		return code;
	const struct patch *first =
		all + count_while(i, count, all[i].address < address - MIN(address, patches->longest));
	const struct patch *end = all + count_while(i, count, all[i].address < address + PATCHED_CODE_SIZE);
	for (const struct patch *patch = first; patch < end; patch++)
		code.version += patch->time <= time;
	for (size_t i = 0; i < PATCHED_CODE_SIZE; i++)
		if (patch_byte(first, end, time, address + i, &code.bytes[i]) && i == code.size)
			code.size++;
	return code;
}
