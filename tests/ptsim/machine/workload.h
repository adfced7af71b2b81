#ifndef WORKLOAD_H
#define WORKLOAD_H

/* `program` is run again, without arguments, to have an exec. */
int run_workload(const char *program);

#endif
