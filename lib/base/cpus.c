// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"

static bool parse_cpu(const char **at, unsigned long *ret)
{
	if (!isdigit((u8) * *at))
		return false;
	*ret = strtoul(*at, (char **)at, 10);
	return *ret < OP_MAX_CPUS;
}

bool op_cpus_parse(struct op_cpus *cpus, const char *list)
{
	*cpus = (struct op_cpus){};
	do {
		unsigned long first, last;

		if (!parse_cpu(&list, &first))
			return false;
		last = first;
		if (*list == '-') {
			list++;
			if (!parse_cpu(&list, &last) || last < first)
				return false;
		}
		for (; first <= last; first++)
			CPU_SET(first % CPU_SETSIZE, &cpus->sets[first / CPU_SETSIZE]);
	} while (*list++ == ',');
	return !list[-1];
}

bool op_cpus_read(struct op_cpus *cpus, const char *which)
{
	char path[64], list[4096];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", which);
	return op_read_line(path, list, sizeof(list)) > 0 && op_cpus_parse(cpus, list);
}

bool op_cpus_has(const struct op_cpus *cpus, u64 cpu)
{
	return cpu < OP_MAX_CPUS && CPU_ISSET(cpu % CPU_SETSIZE, &cpus->sets[cpu / CPU_SETSIZE]);
}

bool op_cpus_contain(const struct op_cpus *cpus, const struct op_cpus *part)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->sets); i++) {
		cpu_set_t both;

		CPU_AND(&both, &cpus->sets[i], &part->sets[i]);
		if (!CPU_EQUAL(&both, &part->sets[i]))
			return false;
	}
	return true;
}

void op_cpus_format(const struct op_cpus *cpus, char *list, size_t size)
{
	size_t length = 0;

	list[0] = '\0';
	for (int first = 0, last; first < OP_MAX_CPUS && length < size; first = last + 1) {
		last = first;
		if (!op_cpus_has(cpus, first))
			continue;
		while (op_cpus_has(cpus, last + 1))
			last++;
		length += snprintf(list + length, size - length, "%s%d", length ? "," : "", first);
		if (last > first && length < size)
			length += snprintf(list + length, size - length, "-%d", last);
	}
}

bool op_cpus_online_but(const char *some, char *list, size_t size)
{
	struct op_cpus online, part;

	if (!op_cpus_read(&online, "online") || !op_cpus_parse(&part, some))
		return false;
	CPU_AND_S(sizeof(part), part.sets, part.sets, online.sets);
	CPU_XOR_S(sizeof(part), part.sets, part.sets, online.sets);
	op_cpus_format(&part, list, size);
	return list[0];
}
