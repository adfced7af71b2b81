#include "recording/guests.h"

#include "base/text.h"

enum { PAGE = 4096 };

static struct recording_set *guest_set(struct recording_set *set)
{
	if (!set->guests) {
		recording_set_init(set->guests = NEW(struct recording_set), set->programs, set->warnings);
		set->guests->hosts = set;
	}
	return set->guests;
}

static void map_kernel_code(struct builder *builder, enum program_kind kind, const char *path, uint64_t start,
			    uint64_t end)
{
	builder_map(builder, (struct origin){0, NO_ID, NO_ID, NO_CPU},
		    &(struct mapped_file){start, end - start, kind == PROGRAM_KERNEL ? start : 0, kind,
					  .path = path});
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

/* The symbols of some modules, such as [bpf], are scattered among the others. So each module is mapped over
 * those that start before it. */
static void map_modules(struct builder *builder, const struct kallsyms *kallsyms)
{
	struct map numbers = {0}; /* plus one, by name */
	VECTOR(struct symbol) modules = {0};
	vector_each (symbol, kallsyms) {
		if (!symbol->module[0])
			continue;
		const char *name = names_intern_text(&builder->recording->set->names, symbol->module);
		uint64_t page = symbol->address - symbol->address % PAGE;
		struct map_entry *number = map_put(&numbers, (uintptr_t)name, 0);
		if (!number->value) {
			vector_push(&modules, (struct symbol){page, page, name});
			number->value = modules.count;
		}
		struct symbol *module = &modules.at[number->value - 1];
		module->start = MIN(module->start, page);
		module->end = MAX(module->end, page + MIN(2 * PAGE, UINT64_MAX - page));
	}
	vector_sort(&modules, by_start);
	vector_each (module, &modules) {
		AUTO_FREE char *path = format_text("[%s]", module->name);
		map_kernel_code(builder, PROGRAM_MODULE, path, module->start, module->end);
	}
	vector_free(&modules);
	map_free(&numbers);
}

/* The kallsyms says where this boot put the kernel and its modules. Recorded mappings, if any, come later
 * and cover these. */
static void map_given_kernel(struct builder *builder, struct recorded_system *system)
{
	const char *path = system->guest.kallsyms;
	AUTO_BUFFER struct buffer text = {0};
	struct kallsyms kallsyms = {0};
	if (path && read_whole(open_regular(path), &text))
		kallsyms_parse((char *)buffer_text(&text), &kallsyms);
	if (path && !kallsyms.count)
		warnings_add(
			builder->recording->set->warnings, "unusable_file",
			"%s was not used: it gives no function an address; copy the guest's /proc/kallsyms as root",
			path);
	system->anchor = kallsyms_address(&kallsyms, "_text") ? "_text" : "_stext";
	system->anchor_address = kallsyms_address(&kallsyms, system->anchor);
	map_kernel_code(builder, PROGRAM_KERNEL, GUEST_KERNEL_NAME, (uint64_t)1 << 63, UINT64_MAX);
	map_modules(builder, &kallsyms);
	kallsyms_free(&kallsyms);
}

void guest_builder_init(struct builder *builder, struct recording *host, int32_t pid)
{
	struct recording_set *set = guest_set(host->set);
	builder_init(builder, set, host->name);
	struct recording *guest = builder->recording;
	struct recorded_system *system = &guest->machine.system;
	guest->host = host;
	system->is_guest = true;
	system->guest = guest_files_find(set->programs->finders.paths, &set->names, pid, host->name);
	const char *kallsyms = system->guest.kallsyms;
	if (kallsyms && strcmp(base_name(kallsyms), "kallsyms") == 0) { /* then its kcore may lie beside it */
		AUTO_FREE char *folder =
			format_text("%.*s.", (int)(base_name(kallsyms) - kallsyms), kallsyms);
		system->kcore_dir = names_intern_text(&set->names, folder);
	}
	if (kallsyms || system->guest.vmlinux)
		map_given_kernel(builder, system);
}

void guest_assign_cpu(const struct recording *guest, struct thread *thread, int32_t number)
{
	if (!thread->vcpu)
		thread->vcpu = NEW(struct vcpu);
	*thread->vcpu = (struct vcpu){guest, number};
}

static const struct recording *find_guest(const struct recording *host, int32_t pid)
{
	if (host->set->guests)
		vector_each (guest, &host->set->guests->recordings)
			if ((*guest)->host == host && (*guest)->machine.system.guest.pid == pid)
				return *guest;
	return NULL;
}

static const struct recording *add_guest(struct recording *host, int32_t pid)
{
	struct builder builder;
	guest_builder_init(&builder, host, pid);
	builder_finish(&builder);
	return builder.recording;
}

static bool is_mounted(const struct search_paths *paths, int32_t pid)
{
	AUTO_FREE char *root = paths->guest_mount ? format_text("%s/%d", paths->guest_mount, pid) : NULL;
	return root && pid > 0 && access(root, F_OK) == 0;
}

/* Nothing says which processes run a guest, so any may. NULL if no code is known for this one's. */
static const struct recording *guest_of_process(struct recording *host, int32_t pid)
{
	const struct search_paths *paths = host->set->programs->finders.paths;
	if (!find_guest(host, pid) && !is_mounted(paths, pid))
		pid = DEFAULT_GUEST;
	const struct recording *guest = find_guest(host, pid);
	bool is_given =
		pid != DEFAULT_GUEST || paths->guest_kallsyms || paths->guest_vmlinux || paths->guest_code;
	return guest || !is_given ? guest : add_guest(host, pid);
}

static void add_unknown_thread(struct recording_set *guests, struct thread *host)
{
	struct process *process = NEW(struct process);
	struct thread *thread = host->vcpu->unknown_thread = NEW(struct thread);
	*process = (struct process){.pid = NO_ID, .first_thread = thread};
	if (guests->programs->finders.paths->guest_code)
		process->space = host->process->space;
	*thread = (struct thread){.tid = NO_ID, .process = process, .recording = host->vcpu->guest};
	vector_push(&thread->names, (struct thread_name){.text = ""});
	vector_push(&guests->processes, process);
	vector_push(&guests->threads, thread);
}

/* The indices of the guests' processes and threads follow the hosts', so that one table can hold both. */
static void complete(struct recording_set *guests, const struct recording_set *hosts)
{
	vector_each (guest, &guests->recordings) {
		(*guest)->trace = (*guest)->host->trace;
		(*guest)->machine.architecture = (*guest)->host->machine.architecture;
	}
	for (size_t i = 0; i < guests->processes.count; i++)
		guests->processes.at[i]->index = (uint32_t)(hosts->processes.count + i);
	for (size_t i = 0; i < guests->threads.count; i++) {
		guests->threads.at[i]->index = (uint32_t)(hosts->threads.count + i);
		guests->threads.at[i]->off_cpu.count = 0; /* only a running thread is shown */
	}
}

void guests_finish(struct recording_set *set)
{
	vector_each (host, &set->recordings) {
		if (!(*host)->has_guest_samples && !((*host)->streams.count && (*host)->trace.traces_kernel))
			continue;
		vector_each (each, &set->threads) {
			struct thread *thread = *each;
			if (thread->recording != *host)
				continue;
			const struct recording *guest = guest_of_process(*host, thread->process->pid);
			if (guest && !thread->vcpu)
				guest_assign_cpu(guest, thread, NO_CPU);
		}
	}
	vector_each (thread, &set->threads)
		if ((*thread)->vcpu)
			add_unknown_thread(set->guests, *thread);
	if (set->guests)
		complete(set->guests, set);
}

const struct thread *vcpu_thread_at(const struct vcpu *vcpu, uint64_t time)
{
	const struct sched_interval *interval = recording_sched_interval(vcpu->guest, vcpu->number, time);
	return interval ? interval->thread : vcpu->unknown_thread;
}
