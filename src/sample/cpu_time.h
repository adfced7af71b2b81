/* What a thread's samples weigh under wall and latency. For wall, a sample gets the time that the thread ran
 * since the one before, so that its parts add up to its lifetime. Time that no sample can stand for, as in
 * the kernel when only user space is sampled, is passed on without a stack. */
#pragma once

#include "sample/slicer.h"

/* The weight of the sample whose stack is open, and whose duration and reach the slicer has. */
uint64_t cpu_time_of_sample(struct slicer *, struct slicing *, const struct queued_sample *);

/* Passes on the time before `time` that no sample has got. */
void cpu_time_settle(struct slicer *, struct slicing *, uint64_t time);
