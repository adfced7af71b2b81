/* The only program in the simulated machine. As process 1 it does the work of `perf record --kcore`: it
 * copies the kernel's code, has the kernel write the side-band, and runs the workload, which is itself again.
 */
#define _GNU_SOURCE
#include "../buffer.h"
#include "machinelog.h"
#include "workload.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)

enum { PAGE = 4096, RING_SIZE = 256 * PAGE, VDSO_SIZE = 2 * PAGE };

void ask_plugin(enum request, const char *name, const void *data, size_t size);
__asm__(".text; .type ask_plugin, @function; ask_plugin: .byte " EXPANDED(
	REQUEST_INSTRUCTION) "; ret; .size ask_plugin, . - ask_plugin");

/* The plugin can read only pages that are there, and a name only within one. */
static void save(const char *name, const void *data, size_t size)
{
	_Alignas(32) char short_name[32];
	bytes copy = {0};
	snprintf(short_name, sizeof short_name, "%s", name);
	put_bytes(&copy, data, size);
	ask_plugin(REQUEST_SAVE, short_name, copy.at, size);
	free(copy.at);
}

static void append_file(bytes *out, const char *path)
{
	int descriptor = open(path, O_RDONLY);
	if (descriptor < 0)
		err(1, "%s", path);
	for (ssize_t size = 1; size > 0; out->count += size) {
		RESERVE(*out, 1 << 16);
		if ((size = read(descriptor, out->at + out->count, 1 << 16)) < 0)
			err(1, "%s", path);
	}
	out->at[out->count] = '\0';
	close(descriptor);
}

/* Saves the files that match, end to end, and returns their text. */
static const char *save_files(const char *name, const char *pattern)
{
	glob_t found = {0};
	bytes text = {0};
	if (glob(pattern, 0, NULL, &found))
		errx(1, "there is no %s", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		append_file(&text, found.gl_pathv[i]);
	save(name, text.at, text.count);
	return (const char *)text.at;
}

static uint64_t address_of(const char *kallsyms, const char *line_end)
{
	const char *found = strstr(kallsyms, line_end);
	if (!found)
		errx(1, "kallsyms lacks%s", line_end);
	return strtoull(found - 16, NULL, 16);
}

static void read_kernel(int kcore, uint64_t address, uint64_t size, bytes *out)
{
	Elf64_Phdr segment;
	RESERVE(*out, size);
	for (off_t at = sizeof(Elf64_Ehdr); pread(kcore, &segment, sizeof segment, at) > 0;
	     at += sizeof segment) {
		if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_memsz)
			continue;
		if (pread(kcore, out->at + out->count, size,
			  (off_t)(segment.p_offset + address - segment.p_vaddr)) != (ssize_t)size)
			break;
		out->count += size;
		return;
	}
	err(1, "/proc/kcore at %#lx", address);
}

/* An ELF file of two segments, as perf makes it: the kernel's code, and all from the first module on. */
static void save_kernel(void)
{
	enum { MODULE_ROOM = 2 << 20 };
	const char *kallsyms = save_files("kallsyms", "/proc/kallsyms");
	uint64_t module = strtoull(strstr(save_files("modules", "/proc/modules"), "0x"), NULL, 16);
	uint64_t text = address_of(kallsyms, " T _stext\n");
	uint64_t text_size = (address_of(kallsyms, " T _etext\n") - text + PAGE) / PAGE * PAGE;
	module -= module % MODULE_ROOM;
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
		uint8_t padding[PAGE];
	} head = {.segments = {{PT_LOAD, PF_R | PF_W | PF_X, PAGE, text, 0, text_size, text_size, PAGE},
			       {PT_LOAD, PF_R | PF_W | PF_X, PAGE + text_size, module, 0, MODULE_ROOM,
				MODULE_ROOM, PAGE}}};
	int kcore = open("/proc/kcore", O_RDONLY);
	if (read(kcore, &head.header, sizeof head.header) < 0)
		err(1, "/proc/kcore");
	head.header.e_phnum = 2;
	bytes file = {0};
	put_bytes(&file, &head, PAGE);
	read_kernel(kcore, text, text_size, &file);
	read_kernel(kcore, module, MODULE_ROOM, &file);
	save("kcore", file.at, file.count);
}

static volatile struct perf_event_mmap_page *open_side_band(int cpu)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof attr,
				       .config = PERF_COUNT_SW_DUMMY,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_TID,
				       .sample_id_all = 1,
				       .mmap = 1,
				       .mmap2 = 1,
				       .comm = 1,
				       .comm_exec = 1,
				       .task = 1,
				       .context_switch = 1,
				       .text_poke = 1,
				       .ksymbol = 1};
	int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring = mmap(NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (ring == MAP_FAILED)
		err(1, "perf_event_open");
	return ring;
}

static void *wake_often(void *microseconds)
{
	for (useconds_t period = strtoul(microseconds, NULL, 10); usleep(period) == 0;)
		continue;
	err(1, "usleep");
}

/* The kernel's option wake_every=MICROSECONDS arrives in the environment. A thread on each CPU then
 * interrupts and preempts the workload that often, which makes common what is rare in a quiet machine. */
static void start_waking(void)
{
	char *microseconds = getenv("wake_every");
	for (int cpu = 0; microseconds && cpu < CPUS; cpu++) {
		pthread_t thread;
		cpu_set_t set = {0};
		CPU_SET(cpu, &set);
		if (pthread_create(&thread, NULL, wake_often, microseconds) ||
		    pthread_setaffinity_np(thread, sizeof set, &set))
			errx(1, "cannot start a thread on CPU %d", cpu);
	}
}

/* Finds where the side-band stands as the log begins. If a record came meanwhile, that is not known. */
static void start_log(volatile struct perf_event_mmap_page *const *rings, uint64_t *starts)
{
	for (bool is_known = false; !is_known;) {
		usleep(20000); /* for the other CPU to come to rest */
		for (int cpu = 0; cpu < CPUS; cpu++)
			starts[cpu] = rings[cpu]->data_head;
		ask_plugin(REQUEST_START, NULL, NULL, 0);
		is_known = true;
		for (int cpu = 0; cpu < CPUS; cpu++)
			is_known &= starts[cpu] == rings[cpu]->data_head;
	}
}

static void record(char *program)
{
	volatile struct perf_event_mmap_page *rings[CPUS];
	uint64_t starts[CPUS];
	for (int cpu = 0; cpu < CPUS; cpu++)
		rings[cpu] = open_side_band(cpu);
	save_kernel(); /* only now, since opening the events has patched it */
	save_files("maps", "/proc/self/maps");
	save_files("tasks", "/proc/[0-9]*/stat");
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	save("vdso", (const void *)getauxval(AT_SYSINFO_EHDR), VDSO_SIZE);
	start_log(rings, starts);
	start_waking();
	int status;
	pid_t child = fork();
	if (!child)
		_exit(execl(program, program, "workload", NULL));
	waitpid(child, &status, 0);
	ask_plugin(REQUEST_STOP, NULL, NULL, 0);
	usleep(20000); /* for the other CPU to finish a record */
	if (status)
		errx(1, "the workload ended with status %#x", status);

	for (int cpu = 0; cpu < CPUS; cpu++) {
		char name[32];
		snprintf(name, sizeof name, "records.%d", cpu);
		save(name, (const uint8_t *)rings[cpu] + PAGE + starts[cpu],
		     rings[cpu]->data_head - starts[cpu]);
	}
}

int main(int count, char **words)
{
	if (getpid() != 1)
		return count > 1 && strcmp(words[1], "workload") == 0 ? run_workload(words[0]) : 0;
	mkdir("/proc", 0755);
	mkdir("/dev", 0755);
	if (mount("proc", "/proc", "proc", 0, NULL) || mount("dev", "/dev", "devtmpfs", 0, NULL) ||
	    syscall(SYS_finit_module, open("/brd.ko", O_RDONLY), "rd_nr=1", 0))
		err(1, "setting up");
	record(words[0]);
	return reboot(RB_AUTOBOOT);
}
