#include "sample/places.h"

#include "symbols/dwarf/inlines.h"

enum { MOST_PLACES = 1 << 17 };

void places_visit(struct places *places, const struct thread *thread, uint64_t time)
{
	if (places->by_view_and_address.count > MOST_PLACES) {
		map_clear(&places->by_view_and_address);
		arena_free(&places->arena);
		memset(places->recent, 0, sizeof places->recent);
	}
	places->time = time;
	places->user = space_view_at(thread->process->space, time);
	places->kernel = space_view_at(places->ignores_kernel ? NULL : thread->recording->kernel, time);
	places->user_key = space_view_key(places->user);
	places->kernel_key = space_view_key(places->kernel);
}

static struct place *add_place(struct places *places, const struct mapping *mapping, uint64_t address)
{
	struct program *program = mapping ? mapping->program : NULL;
	struct inlined_chain inlined;
	inlined.count = 0;
	if (program)
		address = mapping_program_address(mapping, address);
	if (program && !places->hides_inlined)
		program_inlined(program, address, &inlined);

	struct place *place = arena_allocate(
		&places->arena, sizeof *place + MAX(inlined.count + 1, PLACE_ROOM) * sizeof(function_id));
	place->program = program;
	place->address = address;
	while (inlined.count)
		place->functions[place->count++] = inlined.functions[--inlined.count];
	place->functions[place->count++] = program ? program_function(program, address) : FUNCTION_UNKNOWN;
	return place;
}

struct place *places_look_up(struct places *places, uint64_t address, bool is_in_kernel)
{
	uint64_t key = is_in_kernel ? places->kernel_key : places->user_key;
	struct map_entry *entry = map_put(&places->by_view_and_address, key, address);
	if (unlikely(!entry->pointer))
		entry->pointer = add_place(
			places, space_view_find(is_in_kernel ? places->kernel : places->user, address),
			address);
	struct place *place = entry->pointer;
	if (unlikely(place->program && place->program->code_loads.count))
		place->functions[0] = program_function_at_time(place->program, place->address, places->time);
	else
		*places_recent(places, address) = *entry;
	return place;
}

const struct unwind_rule *place_rule(struct place *place)
{
	if (unlikely(!place->has_sought_rule && place->program))
		place->rule = program_unwind_rule(place->program, place->address);
	place->has_sought_rule = true;
	return place->rule;
}

void places_free(struct places *places)
{
	map_free(&places->by_view_and_address);
	arena_free(&places->arena);
}
