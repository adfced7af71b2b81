/* Threads and processes. An id that is used again makes a new one; an exec does not. */
#pragma once

#include "recording/address_space.h"

struct recording;

struct process {
	uint32_t index; /* unique in the recording set */
	int32_t pid;
	int32_t shown_pid; /* the pid, changed only if another process in the recording set has it */
	struct thread *first_thread;
	struct address_space *space; /* since its last exec */
};

struct interval {
	uint64_t start, end;
};

/* Why a thread left its CPU. A switch record tells only whether it was preempted. */
enum wait_state {
	WAIT_SLEEPING,
	WAIT_UNINTERRUPTIBLE, /* usually on a disk */
	WAIT_STOPPED,
	WAIT_PREEMPTED,
	WAIT_NEW,  /* it has not run yet */
	WAIT_DEAD, /* of a last switch, after which there is no wait */
};

/* A time off the CPU. The thread is blocked until it is woken, and from then on waits for a CPU. */
struct wait {
	uint64_t start, end;
	uint64_t woken; /* 0 if unknown */
	uint32_t waker; /* the index of that thread plus one, or 0 */
	uint16_t cpu;	/* the one that it left, or else came to, plus one; or 0 */
	uint8_t state;
	bool is_woken_by_interrupt : 1; /* then the waker is only the thread that was interrupted */
	bool is_estimated : 1;		/* its end is */
};

struct thread_name {
	uint64_t since;
	const char *text;
	bool is_by_exec; /* then it may be the same text as before */
};

struct thread {
	uint32_t index; /* in the recording set */
	int32_t tid;
	int32_t shown_tid; /* like shown_pid */
	struct process *process;
	const struct recording *recording;
	struct thread *earlier; /* the thread that had this tid before, or NULL */
	struct thread *skip;	/* that, or one much earlier: see skip_links.h */
	uint32_t earlier_count;

	struct thread *parent;		  /* who made it; NULL unless that was recorded */
	uint64_t born;			  /* 0 if unknown */
	uint64_t exited;		  /* likewise */
	VECTOR(struct thread *) forks;	  /* the first threads of the processes it made, in order */
	VECTOR(struct thread_name) names; /* in order; the first also holds before its time */
	struct interval lifetime;	  /* the part of it whose scheduling is known; zeros if none is */
	VECTOR(struct wait) off_cpu;	  /* in order; the last may end at UINT64_MAX */
	VECTOR(uint64_t) untraced_times;  /* in order: when an event paused or resumed the trace as it ran */
	struct vcpu *vcpu;		  /* NULL unless the code of its guest may be known; see guests.h */
	bool starts_trace;		  /* tracing was started while it ran */
};

/* Interned in the recording set. A thread without a name is ":TID", as in perf. */
const char *thread_name_at(const struct thread *, uint64_t time);
const struct thread_name *thread_naming_at(const struct thread *, uint64_t time);

/* The first rename or exec that is later than `time`, or UINT64_MAX. */
uint64_t thread_next_rename(const struct thread *, uint64_t time);

static inline const char *thread_name(const struct thread *thread)
{
	return thread_name_at(thread, UINT64_MAX);
}

/* How many of the thread's waits have ended by `time`. */
size_t thread_waits_before(const struct thread *, uint64_t time);

/* The wait that a sample of a context switch at `time` belongs to, or NULL. */
const struct wait *thread_wait_at_switch(const struct thread *, uint64_t time);

/* How much of the time from `start` to `end` lies in none of its waits. */
uint64_t thread_running_time(const struct thread *, uint64_t start, uint64_t end);

const char *wait_state_name(enum wait_state);

/* For a trace without time, in which nothing tells where the name changed. */
void thread_keep_last_name(struct thread *);

void thread_free(struct thread *);
