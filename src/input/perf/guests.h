/* The records about guests: those that perf inject --guest-data took from a guest's own recording, and the
 * mappings of a guest's kernel that perf kvm record makes. */
#pragma once

#include "input/perf/records.h"
#include "recording/patches.h"

/* All zeros but for `host` to begin with. */
struct perf_guests {
	struct recording *host;
	VECTOR(struct builder *) builders;
	VECTOR(struct injected_cpu) cpus;
	struct map cpus_by_id; /* the index plus one */
};

/* An entry of the index of ids says that the event of that id is of a guest's CPU, which `tid` runs. */
void perf_guests_add_id(struct perf_guests *, uint64_t id, int32_t pid, int32_t tid, uint64_t vcpu);

/* Whether it is a kernel's record, other than a sample, about a guest. */
bool is_about_guest(const struct perf_record *);

/* Takes such a record. False if it is damaged. */
bool perf_guests_read(struct perf_guests *, const struct perf_record *);

/* `pid` is that of the guest's process in the host. */
void perf_guests_add_build_id(struct perf_guests *, int32_t pid, const char *path, struct build_id);

/* Once the host has its threads. Frees the argument. */
void perf_guests_finish(struct perf_guests *);
