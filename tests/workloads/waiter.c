// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * waiter LOAD [COUNT]: loads that wait, and print the microseconds that they measured themselves.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static long count;
static int there[2], back[2];

static long long microseconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

/*
 * These two give the time in which this thread was not running, at the start and at the end of what
 * is timed. Asking for its CPU time can get it preempted, so that call stays outside.
 */
static long long waited_at_start(void)
{
	long long ran = microseconds(CLOCK_THREAD_CPUTIME_ID);

	return microseconds(CLOCK_MONOTONIC) - ran;
}

static long long waited(void)
{
	long long now = microseconds(CLOCK_MONOTONIC);

	return now - microseconds(CLOCK_THREAD_CPUTIME_ID);
}

static void spin(long long length)
{
	long long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + length;

	while (microseconds(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

static void put(int fd)
{
	if (write(fd, "", 1) != 1)
		exit(EXIT_FAILURE);
}

static void get(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		exit(EXIT_FAILURE);
}

static void start(const char *name, void (*job)(void))
{
	if (fork())
		return;
	prctl(PR_SET_NAME, name);
	job();
	exit(EXIT_SUCCESS);
}

static void serve_slowly(void)
{
	for (long i = 0; i < count; i++) {
		get(there[0]);
		usleep(50000);
		put(back[1]);
	}
}

/*
 * Each of the callers that a test names is two calls away from libc, which has no frame pointers.
 */
static NAMED void ask_server(void)
{
	put(there[1]);
	get(back[0]);
}

static NAMED void be_client(void)
{
	long long began = waited_at_start(), asked;

	for (long i = 0; i < count; i++)
		ask_server();
	asked = waited();
	for (long i = 0; i < 20 * count; i++)
		usleep(150);
	printf("%lld\n%lld\n", asked - began, waited() - asked);
}

static void chain(void)
{
	start("server", serve_slowly);
	start("client", be_client);
}

static int turn;

static void *take_turns(void *unused)
{
	long long began = waited_at_start();

	prctl(PR_SET_NAME, "sleeper");
	for (int seen; (seen = __atomic_load_n(&turn, __ATOMIC_RELAXED)) < count;)
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
	printf("%lld\n", waited() - began);
	return unused;
}

static void futex(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, take_turns, NULL);
	for (long i = 0; i < count; i++) {
		spin(20000);
		__atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED);
		syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	}
	pthread_join(thread, NULL);
}

static void write_and_sync(void)
{
	static char block[1 << 20];
	int fd = open("synced", O_WRONLY | O_CREAT, 0600);

	for (long i = 0; i < count; i++) {
		if (pwrite(fd, block, sizeof(block), 0) < 0 || fsync(fd) < 0)
			exit(EXIT_FAILURE);
	}
}

static NAMED long long run_in_crowd(void)
{
	long long began = waited_at_start();

	spin(1000 * count);
	return waited() - began;
}

/* A function's first call takes page faults, in which the other runners may take their turns. */
static void run_and_tell(void)
{
	waited();
	printf("%lld\n", run_in_crowd());
}

static void crowd(void)
{
	for (int i = 0; i < 4; i++)
		start("runner", run_and_tell);
}

static void work_and_exit(void)
{
	spin(1000 * count);
}

static void reap(void)
{
	long long began;

	start("worker", work_and_exit);
	began = waited_at_start();
	wait(NULL);
	printf("%lld\n", waited() - began);
}

/* The answers take turns at being slow and quick, a rhythm that sampling must not fall into. */
static void answer_unevenly(void)
{
	for (long i = 0; i < 2 * count; i++) {
		get(there[0]);
		usleep(i % 2 ? 200 : 400);
		put(back[1]);
	}
}

static NAMED long long time_answer(void)
{
	long long began = waited_at_start();

	ask_server();
	return waited() - began;
}

static NAMED long long await_slow(void)
{
	return time_answer();
}

static NAMED long long await_quick(void)
{
	return time_answer();
}

static void short_waits(void)
{
	long long slow = 0, quick = 0;

	start("server", answer_unevenly);
	for (long i = 0; i < count; i++) {
		slow += await_slow();
		quick += await_quick();
	}
	printf("%lld\n%lld\n", slow, quick);
}

static void answer(void)
{
	for (long i = 0; i < count; i++) {
		get(there[0]);
		put(back[1]);
	}
}

static void ping_pong(void)
{
	start("server", answer);
	for (long i = 0; i < count; i++)
		ask_server();
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void threads(void)
{
	pthread_t thread;

	for (long i = 0; i < count; i++) {
		if (pthread_create(&thread, NULL, do_nothing, NULL))
			exit(EXIT_FAILURE);
		pthread_join(thread, NULL);
	}
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void herd(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_attr_setguardsize(&small, 0);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&thread, &small, sleep_for_ever, NULL))
			exit(EXIT_FAILURE);
	}
	puts("ready");
	fflush(stdout);
	pause();
}

static NAMED void *map_touch_unmap(void *unused)
{
	const size_t size = 64 << 12;

	for (long i = 0; i < count; i++) {
		char *bytes = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (bytes == MAP_FAILED)
			exit(EXIT_FAILURE);
		for (size_t at = 0; at < size; at += 1 << 12)
			bytes[at] = 1;
		munmap(bytes, size);
	}
	return unused;
}

/* One thread on each CPU. Prints how long they took. */
static void mappers(void)
{
	long long start = microseconds(CLOCK_MONOTONIC);
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	pthread_t all[CPU_SETSIZE];

	for (long cpu = 0; cpu < cpus; cpu++) {
		cpu_set_t only = {};

		CPU_SET(cpu, &only);
		if (pthread_create(&all[cpu], NULL, map_touch_unmap, NULL))
			exit(EXIT_FAILURE);
		pthread_setaffinity_np(all[cpu], sizeof(only), &only);
	}
	for (long cpu = 0; cpu < cpus; cpu++)
		pthread_join(all[cpu], NULL);
	printf("%lld\n", microseconds(CLOCK_MONOTONIC) - start);
}

static void *nap_and_exec(void *unused __attribute__((unused)))
{
	char seconds[24];

	snprintf(seconds, sizeof(seconds), "%f", (double)count / 1000);
	usleep(count * 1000);
	execlp("sleep", "sleep", seconds, NULL);
	exit(EXIT_FAILURE);
}

static void usurp(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, nap_and_exec, NULL);
	pause();
}

static void create_and_unlink(void)
{
	char name[24];

	snprintf(name, sizeof(name), "file-%d", getpid());
	for (long i = 0; i < count; i++) {
		close(creat(name, 0600));
		unlink(name);
	}
}

static void storm(void)
{
	for (int i = 0; i < 6; i++)
		start("stormer", create_and_unlink);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} loads[] = {
		{ "chain", chain },	{ "futex", futex },	{ "fsync", write_and_sync },
		{ "crowd", crowd },	{ "reap", reap },	{ "short", short_waits },
		{ "herd", herd },	{ "threads", threads }, { "ping-pong", ping_pong },
		{ "mappers", mappers }, { "usurp", usurp },	{ "storm", storm },
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	if (argc < 2 || pipe(there) < 0 || pipe(back) < 0)
		return EXIT_FAILURE;
	for (size_t i = 0; i < sizeof(loads) / sizeof(*loads); i++) {
		if (strcmp(argv[1], loads[i].name) != 0)
			continue;
		loads[i].run();
		while (wait(NULL) > 0)
			;
		return EXIT_SUCCESS;
	}
	return EXIT_FAILURE;
}
