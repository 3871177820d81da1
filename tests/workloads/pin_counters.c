// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pin_counters N: opens N pinned cycle counters on each CPU, and says "opened". Each SIGUSR1 then
 * takes a step: it enables them; it prints the least share of time, in percent, that one ran.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(const sigset_t *signals, const char *done)
{
	int number;

	puts(done);
	fflush(stdout);
	sigwait(signals, &number);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.pinned = 1,
					.disabled = 1,
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
						PERF_FORMAT_TOTAL_TIME_RUNNING };
	long each = argc > 1 ? strtol(argv[1], NULL, 10) : 1,
	     total = each * sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t least = 100;
	sigset_t signals;
	int fds[256];

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (total > 256)
		return EXIT_FAILURE;
	for (long i = 0; i < total; i++)
		fds[i] = (int)syscall(SYS_perf_event_open, &attr, -1, i / each, -1, 0);
	step(&signals, "opened");
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	step(&signals, "enabled");
	for (long i = 0; i < total; i++) {
		uint64_t values[3], share = 0;

		if (read(fds[i], values, sizeof(values)) == sizeof(values) && values[0])
			share = 100 * values[2] / values[1];
		least = share < least ? share : least;
	}
	printf("ran %d\n", (int)least);
	return EXIT_SUCCESS;
}
