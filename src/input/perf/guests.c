#include "input/perf/guests.h"

#include "input/perf/auxtrace.h"
#include "input/perf/sideband.h"
#include "recording/guests.h"

enum { MOST_GUESTS = 4096 };

struct injected_cpu {
	struct builder *guest;
	int32_t tid, number;
};

static struct builder *find_guest(const struct perf_guests *guests, int32_t pid)
{
	vector_each (builder, &guests->builders)
		if ((*builder)->recording->machine.system.guest.pid == pid)
			return *builder;
	return NULL;
}

/* NULL if there are too many. */
static struct builder *add_guest(struct perf_guests *guests, int32_t pid)
{
	struct builder *builder = find_guest(guests, pid);
	if (builder || guests->builders.count == MOST_GUESTS)
		return builder;
	guest_builder_init(builder = NEW(struct builder), guests->host, pid);
	vector_push(&guests->builders, builder);
	return builder;
}

void perf_guests_add_id(struct perf_guests *guests, uint64_t id, int32_t pid, int32_t tid, uint64_t vcpu)
{
	struct builder *guest = pid > 0 && vcpu < CPU_LIMIT ? add_guest(guests, pid) : NULL;
	if (!guest)
		return;
	vector_push(&guests->cpus, (struct injected_cpu){guest, tid, (int32_t)vcpu});
	map_put(&guests->cpus_by_id, id, 0)->value = guests->cpus.count;
}

bool is_about_guest(const struct perf_record *record)
{
	return record->type < RECORD_HEADER_ATTR && is_guest_mode(record->misc) &&
	       record->type != PERF_RECORD_AUX && record->type != RECORD_AUX_OUTPUT_HW_ID;
}

bool perf_guests_read(struct perf_guests *guests, const struct perf_record *record)
{
	const struct perf_events *events = &record->header->events;
	struct cursor body = record->body;
	uint64_t number = map_get(&guests->cpus_by_id, perf_events_id_in_trailer(events, body), 0);
	const struct injected_cpu *cpu = number ? &guests->cpus.at[number - 1] : NULL;
	if (cpu && record->type == PERF_RECORD_TEXT_POKE)
		return perf_patch_read(&cpu->guest->recording->patches, events, &body);
	if (cpu)
		return perf_sideband_read_of_guest(cpu->guest, record, cpu->number) ||
		       record->type == PERF_RECORD_LOST;

	bool is_kernel_mapping =
		(record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_GUEST_KERNEL;
	int32_t pid = (int32_t)cursor_u32(&body);
	struct builder *guest = is_kernel_mapping ? add_guest(guests, MAX(pid, DEFAULT_GUEST)) : NULL;
	return !guest || perf_sideband_read_of_guest(guest, record, NO_CPU);
}

void perf_guests_add_build_id(struct perf_guests *guests, int32_t pid, const char *path, struct build_id id)
{
	struct builder *guest = find_guest(guests, MAX(pid, DEFAULT_GUEST));
	bool is_kernel = starts_with(path, "[kernel.kallsyms") || starts_with(path, "[guest.kernel.kallsyms");
	if (guest)
		builder_build_id(guest, is_kernel ? GUEST_KERNEL_NAME : path, id);
}

void perf_guests_finish(struct perf_guests *guests)
{
	vector_each (cpu, &guests->cpus) {
		struct thread *thread = recording_thread(guests->host, cpu->tid, NO_CPU, UINT64_MAX);
		if (thread)
			guest_assign_cpu(cpu->guest->recording, thread, cpu->number);
	}
	vector_each (builder, &guests->builders) {
		patches_finish(&(*builder)->recording->patches);
		builder_finish(*builder);
		free(*builder);
	}
	vector_free(&guests->builders);
	vector_free(&guests->cpus);
	map_free(&guests->cpus_by_id);
}
