/* Turns an address at run time into a profile, and the address that the linker gave it. */
#pragma once

#include "pgo/profiles.h"
#include "sample/places.h"

struct resolved_address {
	struct profile *profile; /* NULL if none is wanted */
	uint64_t address;
};

struct address_resolver {
	struct profiles *profiles;
	struct programs *programs;
	struct places places;
	bool has_assumed_addresses; /* a process had no mappings, and was taken to run a non-PIE target */
};

struct address_resolver *address_resolver_new(struct profiles *, struct programs *);
void address_resolver_free(struct address_resolver *);

/* Sets the thread and the time that the next addresses belong to. */
static inline void address_resolver_set_view(struct address_resolver *resolver, const struct thread *thread,
					     uint64_t time)
{
	places_visit(&resolver->places, thread, time);
}

struct resolved_address address_resolver_find(struct address_resolver *, uint64_t address);
struct resolved_address address_resolver_find_frame(struct address_resolver *, const struct named_frame *);

/* To one program's profile, every address in another program is OUTSIDE. */
static inline uint64_t address_seen_from(struct resolved_address resolved, const struct profile *profile)
{
	return resolved.profile == profile ? resolved.address : OUTSIDE;
}
