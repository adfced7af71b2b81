/* Goes into the kernel in every way that an ordinary program does. */
#define _GNU_SOURCE
#include "workload.h"

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

enum { PAGE = 4096 };

static volatile unsigned sink, alarms;
static char *guarded;
static int there[2], back[2];
static sigjmp_buf way_out;

static KEEP unsigned fibonacci(unsigned n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static KEEP void on_alarm(int number)
{
	sink += fibonacci(number / 2) + getppid();
	alarms++;
}

static KEEP void on_fault(int number)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
	sink += number + mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
}

static KEEP void read_the_clock(void)
{
	struct timespec now;
	for (int i = 0; i < 50; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The signals strike in user space, in the vDSO, and in a system call that is restarted or cut short. */
static KEEP void work_under_alarms(void)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
	while (alarms < 8) {
		sink += fibonacci(12);
		read_the_clock();
	}
	pause();
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static KEEP void touch_pages(void)
{
	enum { PAGES = 32 };
	char *pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int zero = open("/dev/zero", O_RDONLY);
	for (int i = 0; i < PAGES / 2; i++)
		pages[i * PAGE] = 1;
	CHECK(read(zero, pages, PAGES * PAGE) > 0); /* these faults are the kernel's own */
	guarded = pages;
	mprotect(guarded, PAGE, PROT_NONE);
	CHECK(read(zero, guarded, 8) < 0); /* and it recovers from this one by its exception table */
	signal(SIGSEGV, on_fault);
	*(volatile char *)guarded = 1;
	munmap(pages, PAGES * PAGE);
}

static KEEP void jump_out(int number)
{
	raise(SIGALRM);
	siglongjmp(way_out, number);
}

static KEEP void write_to(volatile char *place)
{
	*place = 1;
}

/* One handler interrupts another, which never returns. */
static KEEP void survive_a_crash(void)
{
	signal(SIGSEGV, jump_out);
	if (!sigsetjmp(way_out, 1))
		write_to(guarded); /* which is no longer mapped */
	sink += fibonacci(10);
}

static KEEP void move_to(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

static KEEP void *answer(void *unused)
{
	for (char round; read(there[0], &round, 1) == 1;) {
		move_to(round / 2 % 2);
		sink += fibonacci(10);
		CHECK(write(back[1], &round, 1) == 1);
	}
	return unused;
}

static KEEP void set_scheduler_statistics(const char *value)
{
	int file = open("/proc/sys/kernel/sched_schedstats", O_WRONLY);
	CHECK(write(file, value, 1) == 1);
	close(file);
}

/* Half way through, the kernel patches the scheduler's code. */
static KEEP void talk_to_a_thread(void)
{
	pthread_t thread;
	CHECK(pipe(there) == 0 && pipe(back) == 0 && pthread_create(&thread, NULL, answer, NULL) == 0);
	for (char round = 0; round < 12; round++) {
		move_to(round / 3 % 2);
		CHECK(write(there[1], &round, 1) == 1);
		if (round == 6)
			set_scheduler_statistics("1");
		CHECK(read(back[0], &round, 1) == 1);
	}
	close(there[1]);
	pthread_join(thread, NULL);
}

static KEEP void use_a_module(void)
{
	static _Alignas(PAGE) char block[4 * PAGE];
	int disk = open("/dev/ram0", O_RDWR | O_DIRECT);
	CHECK(pwrite(disk, block, sizeof block, 0) > 0 && pread(disk, block, sizeof block, 0) > 0);
	close(disk);
}

static KEEP void run_a_child(const char *program)
{
	int status;
	if (!fork()) {
		sink += fibonacci(10);
		_exit(program ? execl(program, program, NULL) : 0);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

/* The child borrows the parent's memory, and has a stack of its own. */
static KEEP void spawn_a_child(const char *program)
{
	CHECK(posix_spawn(NULL, program, NULL, NULL, (char *[]){"child", NULL}, NULL) == 0 && wait(NULL) > 0);
}

/* It must first have left the kernel, or no return would ever show its outermost frame there. */
static KEEP void kill_a_child(void)
{
	char ready = 0;
	pid_t child = fork();
	if (!child)
		_exit(write(back[1], &ready, 1) == 1 ? pause() : 1);
	CHECK(read(back[0], &ready, 1) == 1);
	usleep(1000);
	CHECK(kill(child, SIGKILL) == 0 && wait(NULL) == child);
}

int run_workload(const char *program)
{
	touch_pages();
	work_under_alarms();
	survive_a_crash();
	talk_to_a_thread();
	use_a_module();
	run_a_child(NULL);
	run_a_child(program);
	spawn_a_child(program);
	kill_a_child();
	usleep(5000);
	return 0;
}
