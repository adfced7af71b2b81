#include "input/perf/sideband.h"

#include "base/text.h"
#include "input/perf/simpleperf.h"
#include "recording/guests.h"

#include <sys/mman.h>

/* A record with its trailer taken off. */
struct sideband {
	struct builder *builder;
	struct simpleperf *simpleperf; /* or NULL */
	uint32_t type;
	uint16_t misc;
	struct cursor body;
	struct origin origin;
	bool is_synthesized; /* by perf, as far as can be told */
};

static void take_ids(struct sideband *record)
{
	record->origin.pid = (int32_t)cursor_u32(&record->body);
	record->origin.tid = (int32_t)cursor_u32(&record->body);
}

static bool is_anonymous(const char *path)
{
	return path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
	       starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV") ||
	       starts_with(base_name(path), "libhugetlbfs.tmp.");
}

static const char kernel_name[] = "[kernel.kallsyms]";

/* perf kvm record puts the guest's pid before the bracket. */
static bool is_kernel_name(const char *path)
{
	return starts_with(path, kernel_name) ||
	       (starts_with(path, "[guest.kernel.kallsyms") && strchr(path, ']'));
}

/* The name goes on with a symbol, and the offset is that symbol's address. Old perf starts the mapping
 * at 0, and one that may not see the kernel's addresses leaves it empty. */
static void place_kernel(struct recording *recording, struct mapped_file *file)
{
	const char *anchor = strchr(file->path, ']') + 1;
	if (*anchor && file->offset) {
		recording->machine.system.anchor = names_intern_text(&recording->set->names, anchor);
		recording->machine.system.anchor_address = file->offset;
	}
	uint64_t end = file->size ? file->start + MIN(file->size, UINT64_MAX - file->start) : UINT64_MAX;
	if (file->start < 0x1000)
		file->start = file->offset ? file->offset : 1ULL << 63;
	file->size = (end > file->start ? end : UINT64_MAX) - file->start;
	file->offset = file->start;
	file->kind = PROGRAM_KERNEL;
	file->path = recording->host ? GUEST_KERNEL_NAME : kernel_name;
}

static void classify(struct recording *recording, struct mapped_file *file, bool is_kernel)
{
	if (is_kernel && is_kernel_name(file->path)) {
		place_kernel(recording, file);
	} else if (is_kernel) {
		file->kind = PROGRAM_MODULE;
	} else if (starts_with(file->path, "[vdso")) {
		file->kind = PROGRAM_VDSO;
	} else if (is_anonymous(file->path) && !file->symbols) {
		file->kind = PROGRAM_GENERATED;
	}
}

void perf_sideband_map(struct builder *builder, struct origin origin, struct mapped_file file, bool is_kernel)
{
	classify(builder->recording, &file, is_kernel);
	builder_map(builder, origin, &file);
}

static void read_identity(struct cursor identity, bool is_build_id, struct mapped_file *file)
{
	if (is_build_id && !identity.overrun) {
		file->build_id = build_id_from(identity.at + 4, identity.at[0]);
		return;
	}
	file->inode.major = cursor_u32(&identity);
	file->inode.minor = cursor_u32(&identity);
	file->inode.number = cursor_u64(&identity);
	file->inode.generation = cursor_u64(&identity);
}

static void read_mapping(struct sideband *record)
{
	struct cursor *body = &record->body;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_code = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	struct mapped_file file = {.kind = PROGRAM_FILE};
	take_ids(record);
	file.start = cursor_u64(body);
	file.size = cursor_u64(body);
	file.offset = cursor_u64(body);
	uint32_t protection = 0;
	if (record->type == PERF_RECORD_MMAP2) {
		read_identity(cursor_take(body, 24, 1), record->misc & MISC_MMAP_HAS_BUILD_ID, &file);
		protection = cursor_u32(body);
		cursor_u32(body); /* the flags */
	}
	file.path = cursor_text(body);
	/* An interpreter runs the bytecode of a dex file, which is mapped as data. */
	is_code |= record->simpleperf && simpleperf_describe(record->simpleperf, protection, &file);
	is_code |= starts_with(base_name(file.path), "jit-") && ends_with(file.path, ".dump");
	if (!body->overrun && is_code)
		perf_sideband_map(record->builder, record->origin, file,
				  mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL);
}

static void read_name(struct sideband *record)
{
	take_ids(record);
	const char *name = cursor_text(&record->body);
	bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (record->body.overrun)
		return;
	if (is_exec || record->is_synthesized)
		builder_name(record->builder, record->origin, name, is_exec);
	else
		builder_rename(record->builder, record->origin, name);
}

static void read_fork_or_exit(struct sideband *record)
{
	record->origin.pid = (int32_t)cursor_u32(&record->body);
	int32_t parent_pid = (int32_t)cursor_u32(&record->body);
	record->origin.tid = (int32_t)cursor_u32(&record->body);
	int32_t parent_tid = (int32_t)cursor_u32(&record->body);
	if (record->body.overrun)
		return;
	if (record->type == PERF_RECORD_EXIT)
		builder_exit(record->builder, record->origin);
	else if (record->misc & MISC_FORK_IS_SYNTHESIZED)
		builder_thread_listed(record->builder, record->origin);
	else
		builder_fork(record->builder, record->origin, parent_pid, parent_tid);
}

static void add_switch(struct sideband *record, enum sched_kind kind, enum wait_state state)
{
	builder_schedule(record->builder, (struct sched_record){record->origin, .kind = (uint8_t)kind,
								.state = (uint8_t)state});
}

static void read_switch(struct sideband *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		add_switch(record, SCHED_IN, 0);
		return;
	}
	add_switch(record, SCHED_OUT,
		   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? WAIT_PREEMPTED : WAIT_SLEEPING);
	/* The next thread's own record comes only after its trace has started. */
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		take_ids(record);
		if (!record->body.overrun)
			add_switch(record, SCHED_IN, 0);
	}
}

static void read_trace_start(struct sideband *record)
{
	take_ids(record);
	if (!record->body.overrun)
		builder_trace_start(record->builder, record->origin);
}

static void read_kernel_symbol(struct sideband *record)
{
	struct mapped_file file = {.kind = PROGRAM_MODULE, .is_one_function = true};
	file.offset = file.start = cursor_u64(&record->body);
	file.size = cursor_u32(&record->body);
	cursor_u16(&record->body); /* its kind */
	bool is_removed = cursor_u16(&record->body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	file.path = cursor_text(&record->body);
	if (!record->body.overrun && !is_removed && file.size && file.path[0])
		builder_map(record->builder, record->origin, &file);
}

/* A guest's record has the host's CPU in it, so `vcpu` takes the place of that. */
static bool read_record(struct builder *builder, const struct perf_record *record,
			struct missing_time missing, int32_t vcpu)
{
	static void (*const readers[])(struct sideband *) = {
		[PERF_RECORD_MMAP] = read_mapping,
		[PERF_RECORD_MMAP2] = read_mapping,
		[PERF_RECORD_COMM] = read_name,
		[PERF_RECORD_FORK] = read_fork_or_exit,
		[PERF_RECORD_EXIT] = read_fork_or_exit,
		[PERF_RECORD_SWITCH] = read_switch,
		[PERF_RECORD_SWITCH_CPU_WIDE] = read_switch,
		[PERF_RECORD_ITRACE_START] = read_trace_start,
		[PERF_RECORD_KSYMBOL] = read_kernel_symbol,
	};
	if (record->type >= COUNT_OF(readers) || !readers[record->type])
		return false;
	struct sideband sideband = {.builder = builder,
				    .simpleperf = record->header->simpleperf,
				    .type = record->type,
				    .misc = record->misc,
				    .body = record->body};
	sideband.origin = perf_events_take_origin(&record->header->events, &sideband.body);
	if (builder->recording->host) {
		sideband.origin.cpu = vcpu;
	} else if (sideband.origin.cpu == NO_CPU && record->type == PERF_RECORD_SWITCH) {
		const struct perf_events *events = &record->header->events;
		sideband.origin.cpu = (int32_t)map_get(&events->cpus_by_id,
						       perf_events_id_in_trailer(events, record->body), 0) -
				      1;
	}
	sideband.is_synthesized = !sideband.origin.time;
	if (sideband.origin.time && perf_event_has(record->header->events.list.at, ATTR_WRITE_BACKWARD))
		builder_ring_record(builder, sideband.origin.time);
	if (!sideband.origin.time)
		sideband.origin.time = missing.clock ? untimed_clock_now(missing.clock, sideband.origin.tid)
						     : missing.of_synthesized;
	readers[record->type](&sideband);
	return !sideband.body.overrun;
}

bool perf_sideband_read(struct builder *builder, const struct perf_record *record,
			struct missing_time missing)
{
	return read_record(builder, record, missing, NO_CPU);
}

bool perf_sideband_read_of_guest(struct builder *builder, const struct perf_record *record, int32_t vcpu)
{
	return read_record(builder, record, (struct missing_time){0}, vcpu);
}
