/* Replays the log of a whole machine (machinelog.h), and writes the recording that root would get from
 * `perf record --kcore -e intel_pt//`, with or without -a or the modifier k, and what really happened.
 *
 * The CPUs took turns, so one clock runs through all their steps. The side-band is the kernel's own: each
 * CPU's next record is given the time at which that CPU next calls perf_output_begin(). */
#include "../results.h"
#include "../run.h"
#include "../symbols.h"
#include "stacks.h"

#include <getopt.h>

#define BOOT_TO_START 3600000000000ull
enum { MOST_TIDS = 1 << 10, CHUNK_SIZE = 512 << 10, STEPS_LOST = 300 };

struct thread {
	uint32_t pid, tid;
	bool is_known, is_selected, has_run, started_on[CPUS];
	uint64_t kernel_stack; /* as an address divided by its size */
	machine_stack stack;
};

struct cpu {
	unsigned index;
	struct thread *thread, *next, idle; /* `next` from the switch's record until its instruction */
	const uint8_t *record, *records_end;
	struct pt pt;
	bool is_tracing, should_trace;
	uint64_t offset, ip;
	unsigned steps_to_lose; /* in an overflow */
	const char *function;
};

/* How the records that are read here begin. Each also ends in a pid and a tid. */
struct side_band {
	struct perf_event_header header;
	union {
		struct {
			uint32_t pid, tid;
		} other; /* of a switch */
		struct {
			uint32_t pid, parent_pid, tid, parent_tid;
		} fork;
	};
};

static struct pt_options options = {.kernel = true, .mtc_period = 3, .psb_period = 3};
static bool is_cpu_wide, is_kernel_only;
static uint64_t overflow_every;
static const char *folder;
static struct thread threads[MOST_TIDS];
static struct cpu cpus[CPUS];
static struct mapping user_mappings[2]; /* the program and the vDSO, at the same place in every process */
static uint64_t now = BOOT_TO_START;
static struct totals total;

static FILE *open_in_run(const char *name)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/%s", folder, name);
	FILE *file = fopen(path, "r");
	if (!file)
		err(1, "%s", path);
	return file;
}

static const char *name_at(uint64_t address)
{
	if (is_kernel(address))
		return symbols_kernel_name(address);
	return symbols_name(&user_mappings[address >= user_mappings[1].start], address);
}

/* Unless it is called, it counts as the end of the function that jumped to it. */
static bool is_thunk(const char *name)
{
	return strstr(name, "_return_thunk") || strstr(name, "__x86_indirect_") || strstr(name, "__SCT__") ||
	       strstr(name, "__pfx_") || strstr(name, "@plt");
}

static struct thread *thread_of(struct cpu *cpu, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tid ? &threads[tid % MOST_TIDS] : &cpu->idle;
	if (!thread->is_known)
		*thread = (struct thread){
			pid, tid, true, .stack = {.root = tree_unknown_root(), .has_unknown_callers = true}};
	return thread;
}

/* A thread that has been reaped is not named in its records, but is the last that ran on its stack. */
static void switch_threads(struct cpu *cpu, uint64_t stack_pointer)
{
	uint64_t kernel_stack = (stack_pointer - 1) / KERNEL_STACK_SIZE;
	cpu->thread = cpu->next;
	for (struct thread *thread = threads; thread < threads + MOST_TIDS; thread++) {
		if (thread->kernel_stack == kernel_stack && cpu->next->tid == UINT32_MAX)
			cpu->thread = thread;
		if (thread->kernel_stack == kernel_stack)
			thread->kernel_stack = 0;
	}
	cpu->thread->kernel_stack = kernel_stack;
}

static struct origin origin_of(const struct cpu *cpu, const struct thread *thread)
{
	return (struct origin){thread->pid, thread->tid, cpu->index, now};
}

static bool is_seen(const struct cpu *cpu)
{
	return cpu->is_tracing && !cpu->steps_to_lose && (!is_kernel_only || is_kernel(cpu->ip));
}

static void start_tracing(struct cpu *cpu)
{
	if (!cpu->thread->started_on[cpu->index])
		perfdata_itrace_start(origin_of(cpu, cpu->thread));
	cpu->thread->started_on[cpu->index] = cpu->is_tracing = true;
	pt_start(&cpu->pt, ++now);
	if (is_seen(cpu))
		pt_enable(&cpu->pt, cpu->ip);
}

static void drain(struct cpu *cpu)
{
	bytes trace = pt_take(&cpu->pt);
	if (trace.count)
		perfdata_trace(origin_of(cpu, cpu->thread), cpu->index, cpu->offset, trace);
	cpu->offset += trace.count;
}

static void stop_tracing(struct cpu *cpu)
{
	if (is_seen(cpu))
		pt_interrupt(&cpu->pt, cpu->ip);
	cpu->is_tracing = false;
	if (cpu->pt.out.count >= CHUNK_SIZE)
		drain(cpu);
}

static const uint32_t *ids_of(const struct side_band *record)
{
	return (const uint32_t *)((const uint8_t *)record + record->header.size) - 2;
}

static void take_fork(struct cpu *cpu, const struct side_band *record)
{
	threads[record->fork.tid % MOST_TIDS] = (struct thread){
		record->fork.pid, record->fork.tid, true, cpu->thread->is_selected,
		.stack = stack_for_child(&cpu->thread->stack, record->fork.pid == record->fork.parent_pid)};
}

/* Without -a, the driver turns tracing on and off close to these records, deep in the scheduler and in
 * the middle of a function. */
static void take_record(struct cpu *cpu)
{
	const struct side_band *record = (const void *)cpu->record;
	if (cpu->record == cpu->records_end)
		errx(1, "the side-band of CPU %u ends too early", cpu->index);
	cpu->record += record->header.size;
	uint32_t type = record->header.type;
	bool is_switch = type == PERF_RECORD_SWITCH_CPU_WIDE;
	bool is_exec = type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	bool leaves = is_switch && record->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
	if (leaves)
		cpu->next = thread_of(cpu, record->other.pid, record->other.tid);
	if (type == PERF_RECORD_FORK)
		take_fork(cpu, record);
	if (is_exec)
		stack_exec(&cpu->thread->stack);
	cpu->thread->is_selected |= is_exec;

	struct origin at = {ids_of(record)[0], ids_of(record)[1], cpu->index, ++now};
	perfdata_copy(at, &record->header,
		      record->header.size - sizeof record->header - 2 * sizeof(uint32_t));
	cpu->thread->is_selected &= type != PERF_RECORD_EXIT;
	cpu->should_trace = is_cpu_wide || (cpu->thread->is_selected && !leaves);
}

static void trace_step(struct cpu *cpu, const struct machine_step *step, uint64_t end)
{
	struct pt *pt = &cpu->pt;
	pt_advance(pt, now - pt->now);
	total.instructions += step->count;
	total.calls += step->branch == BR_CALL || step->branch == BR_ICALL;
	total.returns += step->branch == BR_RET;
	total.syscalls += step->branch == BR_SYSCALL;
	if (step->branch == BR_ICALL || (step->branch == BR_CALL && step->to != end))
		pt_call(pt, end);
	if (is_kernel_only && !is_kernel(step->to)) {
		pt_syscall(pt); /* which is the packet for any branch out of what is traced */
		return;
	}
	switch (step->branch) {
	case BR_COND: pt_conditional(pt, step->to != end); break;
	case BR_ICALL:
	case BR_IJUMP: pt_indirect(pt, step->to); break;
	case BR_RET: pt_return(pt, step->to); break;
	case BR_SYSCALL:
	case BR_FAR_RETURN: pt_far_branch(pt, step->to); break;
	case BR_LOAD_CR3: pt_paging(pt, step->cr3); break;
	case BR_NONE:
		if (step->to != end)
			errx(1, "control went from %#lx to %#lx without a branch", end, step->to);
	}
	if (overflow_every && step->branch == BR_COND && !step->handler &&
	    total.instructions / overflow_every > total.overflows) {
		total.overflows++;
		cpu->steps_to_lose = STEPS_LOST;
	} else if (step->handler)
		pt_traced_interrupt(pt, step->to, step->handler);
	else
		pt_sync_if_due(pt, step->to);
}

/* Where only the kernel is traced, each entry starts the trace and the stack anew. */
static void enter_from_untraced(struct cpu *cpu)
{
	machine_stack *stack = &cpu->thread->stack;
	stack->at[stack->count - 1].node = TREE_ROOT;
	if (!is_seen(cpu))
		return;
	pt_advance(&cpu->pt, now - cpu->pt.now);
	pt_enable(&cpu->pt, cpu->ip);
}

static void take_step(const struct machine_step *step, const uint64_t *addresses, const char **names)
{
	static uint64_t writes_record, switches_threads;
	if (!writes_record) {
		writes_record = symbols_kernel_address("perf_output_begin");
		switches_threads = symbols_kernel_address("__switch_to");
	}
	struct cpu *cpu = &cpus[step->cpu];
	cpu->ip = addresses[0];
	bool toggles = cpu->should_trace != cpu->is_tracing && name_at(cpu->ip) == name_at(cpu->ip - 1);
	if (cpu->steps_to_lose && (!--cpu->steps_to_lose || toggles)) {
		cpu->steps_to_lose = 0;
		pt_overflow(&cpu->pt, now - cpu->pt.now, cpu->ip);
	}
	if (is_seen(cpu))
		pt_advance(&cpu->pt, now - cpu->pt.now);
	if (toggles)
		(cpu->should_trace ? start_tracing : stop_tracing)(cpu);
	for (unsigned i = 0; i < step->count; i++) {
		if (addresses[i] == writes_record)
			take_record(cpu);
		names[i] = names[i] ? names[i] : name_at(addresses[i]);
		if (!is_thunk(names[i]))
			cpu->function = names[i];
		if (is_seen(cpu))
			tree_spend(stack_node(&cpu->thread->stack, names[i]), 1, 1);
		total.threads += cpu->is_tracing && !cpu->thread->has_run;
		cpu->thread->has_run |= cpu->is_tracing;
		if (addresses[i] == switches_threads)
			switch_threads(cpu, step->stack_pointer);
	}
	now += step->count;
	if (is_seen(cpu))
		trace_step(cpu, step, addresses[step->count]);
	cpu->ip = step->handler ? step->handler : step->to;
	const machine_stack *stack = &cpu->thread->stack;
	if (step->branch == BR_FAR_RETURN && stack->count)
		cpu->function = stack->at[stack->count - 1].caller;
	const char *to = name_at(step->to);
	if ((step->branch == BR_CALL || step->branch == BR_ICALL) && !is_thunk(names[step->count - 1]))
		cpu->function = to;
	if (step->handler && is_thunk(to))
		to = cpu->function;
	stack_follow(&cpu->thread->stack, step, addresses[step->count],
		     step->count ? names[step->count - 1] : to, to, name_at(step->to - 1) != to);
	if (is_kernel_only && is_kernel(cpu->ip) && !is_kernel(step->handler ? step->to : addresses[0]))
		enter_from_untraced(cpu);
}

static void describe_kernel(void)
{
	FILE *kallsyms = open_in_run("kallsyms"), *modules = open_in_run("modules");
	symbols_read_kallsyms(kallsyms);
	uint64_t start = symbols_kernel_address("_text");
	perfdata_kernel_mmap(&(struct mapping){start, symbols_kernel_address("_etext") - start, start,
					       .path = "[kernel.kallsyms]_text"});
	char name[64];
	for (struct mapping module = {0};
	     fscanf(modules, "%63s %lu %*s %*s %*s %lx%*[^\n]", name, &module.size, &module.start) == 3;) {
		snprintf(module.path, sizeof module.path, "[%s]", name);
		perfdata_kernel_mmap(&module);
	}
	fclose(kallsyms);
	fclose(modules);
}

/* What perf makes up from /proc for the tasks that are already there. */
static void describe_tasks(void)
{
	FILE *tasks = open_in_run("tasks"), *maps = open_in_run("maps");
	char name[64], line[1024];
	for (uint32_t pid; fscanf(tasks, "%u (%63[^)]%*[^\n]", &pid, name) == 2;)
		if (is_cpu_wide)
			perfdata_name((struct origin){pid, pid}, name, false);
	for (struct mapping *mapping = user_mappings;
	     mapping < user_mappings + 2 && fgets(line, sizeof line, maps);) {
		uint64_t end;
		if (sscanf(line, "%lx-%lx r-xp %lx %*s %*s %483s", &mapping->start, &end, &mapping->offset,
			   mapping->path) != 4)
			continue;
		mapping->size = end - mapping->start;
		if (is_cpu_wide)
			perfdata_mmap((struct origin){1, 1}, mapping);
		mapping++;
	}
	snprintf(user_mappings[1].path, sizeof user_mappings[1].path, "%s/vdso", folder);
	fclose(tasks);
	fclose(maps);
}

static void open_cpu(unsigned index)
{
	char name[32];
	size_t size;
	struct cpu *cpu = &cpus[index];
	snprintf(name, sizeof name, "records.%u", index);
	*cpu = (struct cpu){index, .record = run_map_array(folder, name, 1, &size), .pt.options = &options,
			    .should_trace = is_cpu_wide};
	cpu->records_end = cpu->record + size;
	const uint32_t *ids = ids_of((const void *)cpu->record);
	cpu->thread = thread_of(cpu, ids[0], ids[1]);
}

static void report_build_id(const char *path, const uint8_t id[BUILD_ID_SIZE])
{
	perfdata_build_id(strcmp(path, user_mappings[1].path) == 0 ? "[vdso]" : path, id);
}

int main(int argc, char **argv)
{
	static const struct option flags[] = {
		{"cpu-wide", 0, NULL, 'w'},  {"kernel-only", 0, NULL, 'k'},    {"cyc", 0, NULL, 'c'},
		{"noretcomp", 0, NULL, 'r'}, {"overflow-every", 1, NULL, 'v'}, {0}};
	for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
		is_cpu_wide |= flag == 'w';
		is_kernel_only |= flag == 'k';
		options.cyc |= flag == 'c';
		options.noretcomp |= flag == 'r';
		if (flag == 'v')
			overflow_every = strtoull(optarg, NULL, 0);
		if (flag == '?')
			return 2;
	}
	if (argc - optind != 2)
		errx(2, "usage: machine replay [OPTION]... RUN RECORDING  (see HACKING)");
	folder = argv[optind];
	perfdata_begin(&options, CPUS, CPU_WIDE, "");
	describe_kernel();
	describe_tasks();
	for (unsigned i = 0; i < CPUS; i++)
		open_cpu(i);

	size_t step_count, address_count;
	const struct machine_step *steps = run_map_array(folder, "steps", sizeof *steps, &step_count);
	const uint64_t *addresses = run_map_array(folder, "instructions", sizeof *addresses, &address_count);
	const char **names = calloc(address_count, sizeof *names);
	for (const struct machine_step *step = steps; step < steps + step_count; step++)
		take_step(step, addresses + step->first, names + step->first);
	for (unsigned i = 0; i < CPUS; i++) {
		stop_tracing(&cpus[i]);
		drain(&cpus[i]);
	}

	char path[4096];
	snprintf(path, sizeof path, "%s/data", argv[optind + 1]);
	symbols_report_build_ids(report_build_id);
	perfdata_write(path);
	results_write(argv[optind + 1], &total);
	return 0;
}
