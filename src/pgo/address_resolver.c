#include "pgo/address_resolver.h"

#include "base/text.h"

struct address_resolver *address_resolver_new(struct profiles *profiles, struct programs *programs)
{
	struct address_resolver *resolver = NEW(struct address_resolver);
	resolver->profiles = profiles;
	resolver->programs = programs;
	resolver->places.hides_inlined = true;
	return resolver;
}

void address_resolver_free(struct address_resolver *resolver)
{
	if (resolver)
		places_free(&resolver->places);
	free(resolver);
}

static bool has_mappings(struct space_view view)
{
	while (view.space && !view.space->mappings.count)
		view = view.space->inherited;
	return view.space;
}

/* Text from perf script names no mappings unless it was asked to. */
static struct resolved_address assume_fixed_address(struct address_resolver *resolver, uint64_t address)
{
	vector_each (target, &resolver->profiles->targets) {
		if (target->file.header.e_type != ET_EXEC)
			continue;
		struct program *program = programs_add(resolver->programs, PROGRAM_FILE, target->file.path,
						       &target->file.build_id);
		struct cursor code = program_bytes(program, address);
		if (cursor_left(&code)) {
			resolver->has_assumed_addresses = true;
			return (struct resolved_address){profiles_find(resolver->profiles, program), address};
		}
	}
	return (struct resolved_address){0};
}

struct resolved_address address_resolver_find(struct address_resolver *resolver, uint64_t address)
{
	if (!address) /* an unused entry of a branch stack, though old kernels' mappings cover it */
		return (struct resolved_address){0};
	bool looks_like_kernel = address >> 63;
	const struct place *place = places_find(&resolver->places, address, looks_like_kernel);
	if (unlikely(!place->program))
		place = places_find(&resolver->places, address, !looks_like_kernel);
	if (unlikely(!place->program))
		return has_mappings(resolver->places.user) ? (struct resolved_address){0}
							   : assume_fixed_address(resolver, address);
	struct profile *profile = profiles_find(resolver->profiles, place->program);
	return is_inside(place->address) ? (struct resolved_address){profile, place->address}
					 : (struct resolved_address){0};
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
struct resolved_address address_resolver_find_frame(struct address_resolver *resolver,
						    const struct named_frame *frame)
{
	struct resolved_address at_address = address_resolver_find(resolver, frame->address);
	if (!frame->program || frame->program->kind != PROGRAM_FILE)
		return at_address;
	struct profile *profile = profiles_find(resolver->profiles, frame->program);
	if (!profile)
		return (struct resolved_address){0};
	if (!profile->program->segments.count) /* it is missing, and that will be the error */
		return (struct resolved_address){profile, frame->address};
	vector_each (segment, &profile->program->segments) {
		uint64_t address = segment->address + (frame->address - segment->offset);
		if (segment->is_code && frame->address - segment->offset < segment->size &&
		    (at_address.profile != profile ||
		     is_in_function(profile->program, address, frame->symbol)))
			return (struct resolved_address){profile, address};
	}
	return at_address.profile == profile ? at_address : (struct resolved_address){0};
}
