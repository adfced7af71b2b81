#include "sample/places.h"

#include "arch/arch.h"
#include "recording/guests.h"
#include "symbols/dwarf/inlines.h"

enum { MOST_PLACES = (1 << 17) - 1024 }; /* with room for one more stack, before a map would grow */

void places_visit(struct places *places, const struct thread *thread, uint64_t time)
{
	if (MAX(places->by_view_and_address.count, places->by_program_and_address.count) > MOST_PLACES) {
		map_clear(&places->by_view_and_address);
		memset(places->recent, 0, sizeof places->recent);
	}
	if (places->by_program_and_address.count > MOST_PLACES) {
		map_clear(&places->by_program_and_address);
		arena_free(&places->arena);
	}
	places->time = time;
	places->user = space_view_at(thread->process->space, time);
	places->kernel = space_view_at(places->ignores_kernel ? NULL : thread->recording->kernel, time);
	places->user_key = space_view_key(places->user);
	places->kernel_key = space_view_key(places->kernel);
}

void places_visit_guest(struct places *places, const struct thread *thread, uint64_t time)
{
	places_visit(places, vcpu_thread_at(thread->vcpu, time), time);
}

/* The function that a direct call whose last byte is at `address` goes to, if that is selected. */
static function_id find_selected_callee(struct places *places, struct program *program, uint64_t address)
{
	const struct arch *arch = arch_get(arch_of_elf_machine(program->file.header.e_machine));
	struct cursor code = program_bytes(program, address + 1 - LONGEST_INSTRUCTION);
	struct instruction call;
	if (!arch->decode_last_call || cursor_left(&code) < LONGEST_INSTRUCTION ||
	    !arch->decode_last_call(cursor_take(&code, LONGEST_INSTRUCTION, 1), &call) ||
	    call.kind != INSTRUCTION_CALL)
		return FUNCTION_NONE;
	uint64_t target = address + 1 + (uint64_t)call.displacement;
	const struct symbol *symbol = symbol_table_find(&program->symbols, target, &(uint64_t){0});
	if (!symbol || symbol->start != target)
		return FUNCTION_NONE;
	if (!places->hides_inlined) /* which gives the function its file and line */
		program_inlined(program, target, &(struct inlined_chain){0});
	function_id callee = program_function(program, target);
	return patterns_match(places->selected, callee) ? callee : FUNCTION_NONE;
}

static struct place *add_place(struct places *places, struct program *program, uint64_t address)
{
	struct inlined_chain inlined;
	inlined.count = 0;
	if (program && !places->hides_inlined)
		program_inlined(program, address, &inlined);

	struct place *place = arena_allocate(
		&places->arena, sizeof *place + MAX(inlined.count + 1, PLACE_ROOM) * sizeof(function_id));
	place->program = program;
	place->address = address;
	if (program && places->selected)
		place->selected_callee = find_selected_callee(places, program, address);
	while (inlined.count)
		place->functions[place->count++] = inlined.functions[--inlined.count];
	place->functions[place->count++] = program ? program_function(program, address) : FUNCTION_UNKNOWN;
	return place;
}

/* Processes that run the same program share its places. */
static struct place *find_in_mapping(struct places *places, const struct mapping *mapping, uint64_t address)
{
	struct program *program = mapping ? mapping->program : NULL;
	if (program)
		address = mapping_program_address(mapping, address);
	struct map_entry *entry = map_put(&places->by_program_and_address, (uintptr_t)program, address);
	if (!entry->pointer)
		entry->pointer = add_place(places, program, address);
	return entry->pointer;
}

struct place *places_look_up(struct places *places, uint64_t address, bool is_in_kernel)
{
	uint64_t key = is_in_kernel ? places->kernel_key : places->user_key;
	struct map_entry *entry = map_put(&places->by_view_and_address, key, address);
	if (unlikely(!entry->pointer))
		entry->pointer = find_in_mapping(
			places, space_view_find(is_in_kernel ? places->kernel : places->user, address),
			address);
	struct place *place = entry->pointer;
	if (unlikely(place->program && place->program->code_loads.count))
		place->functions[place->count - 1] =
			program_function_at_time(place->program, place->address, places->time);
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
	map_free(&places->by_program_and_address);
	arena_free(&places->arena);
}
