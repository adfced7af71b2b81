/* Virtual machines that ran on the recorded one. Each is a recording of its own, with a kernel and perhaps
 * threads, but no trace or samples: those are the host's, of the threads that run its virtual CPUs. Guests
 * are kept in a recording set apart, so that no output lists their threads. */
#pragma once

#include "recording/builder.h"

/* What a thread of the host runs, if it enters a guest. */
struct vcpu {
	const struct recording *guest;
	int32_t number; /* among the guest's CPUs; NO_CPU unless the guest's threads were recorded */
	struct thread *unknown_thread; /* stands for those that were not */
};

/* perf's id for the guest of any process that has none of its own. */
enum { DEFAULT_GUEST };

#define GUEST_KERNEL_NAME "[guest.kernel.kallsyms]"

/* As builder_init(), for the guest of that process of the host. Its kernel is mapped if it was given. */
void guest_builder_init(struct builder *, struct recording *host, int32_t pid);

/* Says which CPU of a guest a thread runs. */
void guest_assign_cpu(const struct recording *guest, struct thread *, int32_t number);

/* Once all recordings are there: adds the guests that only the options tell of, and completes all. */
void guests_finish(struct recording_set *);

/* The guest's thread that ran on the virtual CPU then. */
const struct thread *vcpu_thread_at(const struct vcpu *, uint64_t time);

static inline bool is_unknown_guest_thread(const struct thread *thread)
{
	return thread->tid == NO_ID;
}
