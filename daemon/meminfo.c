// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "daemon/meminfo.h"

/* Calls @add for each line of @path that is a name and a number. */
static bool scan(const char *path, void (*add)(const char *name, s64 number, s64 *sums), s64 *sums)
{
	FILE *file = fopen(path, "re");
	char line[256], name[64];
	int end;

	while (file && fgets(line, sizeof(line), file)) {
		if (sscanf(line, " %63[^:]:%n", name, &end) == 1 && strchr(line, ':'))
			add(name, strtoll(line + end, NULL, 10), sums);
	}
	return file && fclose(file) == 0;
}

/* No line has the plain pages. They are what is in use, less all the other kinds. */
static void add_line_of_meminfo(const char *name, s64 kib, s64 *sums)
{
	static const struct {
		const char *name;
		enum op_memory_kind kind;
	} lines[] = {
		{ "SUnreclaim", OP_MEMORY_SLAB },     { "SReclaimable", OP_MEMORY_RECLAIMABLE },
		{ "VmallocUsed", OP_MEMORY_VMALLOC }, { "Percpu", OP_MEMORY_PERCPU },
		{ "Cached", OP_MEMORY_PAGE_CACHE },   { "Buffers", OP_MEMORY_PAGE_CACHE },
		{ "AnonPages", OP_MEMORY_USER },      { "MemFree", OP_NR_MEMORY_KINDS },
	};

	if (!strcmp(name, "MemTotal"))
		sums[OP_MEMORY_PAGES] += kib * 1024;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		if (strcmp(name, lines[i].name) != 0)
			continue;
		sums[lines[i].kind] += kib * 1024;
		sums[OP_MEMORY_PAGES] -= kib * 1024;
	}
}

/* MemFree lacks the free pages that each CPU keeps at hand. */
static void add_line_of_zoneinfo(const char *name, s64 pages, s64 *sums)
{
	if (!strcmp(name, "count"))
		sums[OP_MEMORY_PAGES] -= pages * getpagesize();
}

bool op_meminfo_read(u64 bytes[OP_NR_MEMORY_KINDS])
{
	s64 sums[OP_NR_MEMORY_KINDS + 1] = {};

	if (!scan("/proc/meminfo", add_line_of_meminfo, sums) ||
	    !scan("/proc/zoneinfo", add_line_of_zoneinfo, sums))
		return false;
	for (int kind = 0; kind < OP_NR_MEMORY_KINDS; kind++)
		bytes[kind] = MAX(sums[kind], 0);
	return true;
}
