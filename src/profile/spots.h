/* Finds the profile and the linker's address for an address at run time, and remembers recent answers. */
#pragma once

#include "profile/profiles.h"
#include "recording/recording.h"

enum { SPOT_CACHE_BITS = 14 };

struct spot {
	struct profile *profile; /* NULL if none is wanted */
	uint64_t address;
};

struct spots {
	struct profiles *profiles;
	struct space_view user, kernel;
	struct map view_numbers;
	uint64_t view_number;
	bool has_assumed_addresses; /* a process had no mappings, and was taken to run a target that cannot
				       move */
	struct programs *programs;
	struct known_spot {
		uint64_t address, view_number;
		struct spot spot;
	} cache[1 << SPOT_CACHE_BITS];
};

struct spots *spots_new(struct profiles *, struct programs *);
void spots_free(struct spots *);

/* Whose addresses follow. */
void spots_set_view(struct spots *, const struct thread *, uint64_t time);

struct spot spots_look_up(struct spots *, uint64_t address);

static inline struct spot spots_find(struct spots *spots, uint64_t address)
{
	struct known_spot *known = &spots->cache[address * 0x9e3779b97f4a7c15 >> (64 - SPOT_CACHE_BITS)];
	if (unlikely(known->address != address || known->view_number != spots->view_number))
		*known = (struct known_spot){address, spots->view_number, spots_look_up(spots, address)};
	return known->spot;
}

struct spot spots_find_frame(struct spots *, const struct named_frame *);

static inline uint64_t spot_seen_from(struct spot spot, const struct profile *profile)
{
	return spot.profile == profile ? spot.address : OUTSIDE;
}
