// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For LD_PRELOAD: makes perf_event_open() answer as another kernel or machine would.
 *
 * MOCK_BEFORE_6_0  The kernel does not know PERF_FORMAT_LOST.
 * MOCK_PMUS        A folder that stands in for sysfs. CPU 0 is then one kind of core, and the
 *                  others are a second kind. Every hardware event counts nanoseconds.
 */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU_DIR "/sys/bus/event_source/devices"
#define SECOND_PMU_TYPE 10
#define NR_SYSCALL_ARGUMENTS 6

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *paths)
{
	typeof(glob) *real_glob = dlsym(RTLD_NEXT, "glob");
	const char *pmus = getenv("MOCK_PMUS");
	char moved[PATH_MAX];

	if (!pmus || strncmp(pattern, PMU_DIR, strlen(PMU_DIR)) != 0)
		return real_glob(pattern, flags, on_error, paths);
	snprintf(moved, sizeof(moved), "%s%s", pmus, pattern + strlen(PMU_DIR));
	return real_glob(moved, flags, on_error, paths);
}

/* Follows perf_init_event() and x86_pmu_event_init() of Linux. Returns an errno, or 0. */
static int place_on_core(struct perf_event_attr *attr, int *cpu)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return 0;
	if (*cpu < 0)
		*cpu = attr->type == SECOND_PMU_TYPE;
	if (attr->type == PERF_TYPE_HARDWARE ?
		    attr->config == PERF_COUNT_HW_BUS_CYCLES :
		    attr->type != (*cpu ? SECOND_PMU_TYPE : PERF_TYPE_RAW))
		return ENOENT;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_TASK_CLOCK;
	return 0;
}

long syscall(long number, ...)
{
	typeof(syscall) *real_syscall = dlsym(RTLD_NEXT, "syscall");
	long words[NR_SYSCALL_ARGUMENTS];
	struct perf_event_attr attr;
	va_list arguments;
	int cpu, refusal = 0;

	va_start(arguments, number);
	for (int i = 0; i < NR_SYSCALL_ARGUMENTS; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number != SYS_perf_event_open)
		return real_syscall(number, words[0], words[1], words[2], words[3], words[4],
				    words[5]);
	attr = *(struct perf_event_attr *)words[0];
	cpu = (int)words[2];
	if (attr.sample_period)
		fprintf(stderr, "mock: type %u, exclude_guest %u\n", attr.type,
			(unsigned int)attr.exclude_guest);
	if (getenv("MOCK_BEFORE_6_0") && attr.read_format & PERF_FORMAT_LOST)
		refusal = EINVAL;
	else if (getenv("MOCK_PMUS"))
		refusal = place_on_core(&attr, &cpu);
	if (!refusal)
		return real_syscall(number, &attr, words[1], cpu, words[3], words[4]);
	errno = refusal;
	return -1;
}
