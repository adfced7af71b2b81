/* Finds the profile and the linker's address for an address at run time, and remembers recent answers. */
#pragma once

#include "pgo/profiles.h"
#include "recording/recording.h"

enum { ADDRESS_CACHE_BITS = 14 };

struct resolved_address {
	struct profile *profile; /* NULL if none is wanted */
	uint64_t address;
};

struct address_resolver {
	struct profiles *profiles;
	struct space_view user, kernel;
	struct map view_numbers;
	uint64_t view_number;
	bool has_assumed_addresses; /* a process had no mappings, and was taken to run a target that cannot
				       move */
	struct programs *programs;
	struct cached_address {
		uint64_t address, view_number;
		struct resolved_address resolved;
	} cache[1 << ADDRESS_CACHE_BITS];
};

struct address_resolver *address_resolver_new(struct profiles *, struct programs *);
void address_resolver_free(struct address_resolver *);

/* Whose addresses follow. */
void address_resolver_set_view(struct address_resolver *, const struct thread *, uint64_t time);

struct resolved_address address_resolver_look_up(struct address_resolver *, uint64_t address);

static inline struct resolved_address address_resolver_find(struct address_resolver *resolver,
							    uint64_t address)
{
	struct cached_address *known =
		&resolver->cache[address * 0x9e3779b97f4a7c15 >> (64 - ADDRESS_CACHE_BITS)];
	if (unlikely(known->address != address || known->view_number != resolver->view_number))
		*known = (struct cached_address){address, resolver->view_number,
						 address_resolver_look_up(resolver, address)};
	return known->resolved;
}

struct resolved_address address_resolver_find_frame(struct address_resolver *, const struct named_frame *);

static inline uint64_t address_seen_from(struct resolved_address resolved, const struct profile *profile)
{
	return resolved.profile == profile ? resolved.address : OUTSIDE;
}
