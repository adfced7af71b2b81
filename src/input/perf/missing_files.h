/* Finds the files that a run of perf record wrote and that are not among the inputs. perf does not number
 * the files of a set, nor count those of a folder, so this goes by what the others imply. */
#pragma once

#include "input/perf/run.h"

/* Warns of each, once the run is indexed. `cpu_count` is how many were recorded, or 0. */
void perf_report_missing_files(const struct perf_run *, size_t cpu_count, struct warnings *);

/* For a hole that was found in another way, as by the positions in a trace. */
void perf_report_hole_in_set(const struct file *earlier, const struct file *later, struct warnings *);
