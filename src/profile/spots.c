#include "profile/spots.h"

#include "base/text.h"

struct spots *spots_new(struct profiles *profiles, struct programs *programs)
{
	struct spots *spots = NEW(struct spots);
	spots->profiles = profiles;
	spots->programs = programs;
	return spots;
}

void spots_free(struct spots *spots)
{
	if (spots)
		map_free(&spots->view_numbers);
	free(spots);
}

void spots_set_view(struct spots *spots, const struct thread *thread, uint64_t time)
{
	spots->user = space_view_at(thread->process->space, time);
	spots->kernel = space_view_at(thread->recording->kernel, time);
	struct map_entry *view =
		map_put(&spots->view_numbers, space_view_key(spots->user), space_view_key(spots->kernel));
	if (!view->value)
		view->value = spots->view_numbers.count;
	spots->view_number = view->value;
}

static bool has_mappings(struct space_view view)
{
	while (view.space && !view.space->mappings.count)
		view = view.space->inherited;
	return view.space;
}

/* Text from perf script names no mappings unless it was asked to. */
static struct spot assume_fixed_address(struct spots *spots, uint64_t address)
{
	vector_each (target, &spots->profiles->targets) {
		if (target->file.header.e_type != ET_EXEC)
			continue;
		struct program *program = programs_add(spots->programs, PROGRAM_FILE, target->file.path,
						       &target->file.build_id);
		struct cursor code = program_bytes(program, address);
		if (cursor_left(&code)) {
			spots->has_assumed_addresses = true;
			return (struct spot){profiles_find(spots->profiles, program), address};
		}
	}
	return (struct spot){0};
}

struct spot spots_look_up(struct spots *spots, uint64_t address)
{
	if (!address) /* an unused entry of a branch stack, which old kernels' mappings cover */
		return (struct spot){0};
	const struct mapping *mapping = space_view_find(spots->user, address);
	if (!mapping)
		mapping = space_view_find(spots->kernel, address);
	if (!mapping)
		return has_mappings(spots->user) ? (struct spot){0} : assume_fixed_address(spots, address);
	struct profile *profile = profiles_find(spots->profiles, mapping->program);
	uint64_t linked = profile ? mapping_program_address(mapping, address) : 0;
	return is_inside(linked) ? (struct spot){profile, linked} : (struct spot){0};
}

static bool is_in_function(struct program *program, uint64_t address, const char *name)
{
	struct functions *functions = &program->programs->functions;
	function_id function = program_function(program, address);
	const char *symbol = function_get(functions, function)->symbol;
	return name && symbol &&
	       (strcmp(symbol, name) == 0 || starts_with(function_name(functions, function), name));
}

/* Some versions of perf print the frames of a call chain as offsets in their files. */
struct spot spots_find_frame(struct spots *spots, const struct named_frame *frame)
{
	struct spot at_address = spots_find(spots, frame->address);
	if (!frame->program || frame->program->kind != PROGRAM_FILE)
		return at_address;
	struct profile *profile = profiles_find(spots->profiles, frame->program);
	if (!profile)
		return (struct spot){0};
	if (!profile->program->segments.count) /* it is missing, and that will be the error */
		return (struct spot){profile, frame->address};
	vector_each (segment, &profile->program->segments) {
		uint64_t address = segment->address + (frame->address - segment->offset);
		if (segment->is_code && frame->address - segment->offset < segment->size &&
		    (at_address.profile != profile ||
		     is_in_function(profile->program, address, frame->symbol)))
			return (struct spot){profile, address};
	}
	return at_address.profile == profile ? at_address : (struct spot){0};
}
