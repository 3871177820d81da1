// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/utsname.h>

#include "lib/base/file.h"
#include "lib/collect/host.h"

static void cpuinfo_field(const char *cpuinfo, const char *name, char *value, size_t size)
{
	const char *line = strstr(cpuinfo, name);
	const char *colon = line ? strstr(line, ": ") : NULL;

	snprintf(value, size, "%.*s", colon ? (int)strcspn(colon + 2, "\n") : 0,
		 colon ? colon + 2 : "");
}

bool op_host_describe(struct op_run *run, struct op_strings *strings)
{
	char cpuinfo[1024], value[128];
	struct utsname system;

	uname(&system);
	op_read_file("/proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
	cpuinfo_field(cpuinfo, "cpu MHz", value, sizeof(value));
	run->cpu_khz = (s64)(strtod(value, NULL) * 1000);
	if (op_read_line("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", value,
			 sizeof(value)) > 0)
		run->cpu_khz = strtol(value, NULL, 10);
	cpuinfo_field(cpuinfo, "model name", value, sizeof(value));
	run->cpu_model = op_strings_add(strings, value[0] ? value : system.machine);
	run->host = op_strings_add(strings, system.nodename);
	run->kernel = op_strings_add(strings, system.release);
	run->machine = op_strings_add(strings, system.machine);
	return run->cpu_model && run->host && run->kernel && run->machine;
}
