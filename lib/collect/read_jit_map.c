// SPDX-License-Identifier: GPL-2.0-or-later
/* /tmp/perf-PID.map: lines of "START SIZE NAME". It has no times, so reuse is ambiguous. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/readers.h"

#define START_TIME_FIELD 22

/* The file may be left over from an earlier process with that number, or be someone else's. */
static bool is_by_process(const struct stat *map, const struct op_inspection_request *request)
{
	struct timespec now, uptime;
	struct stat process;
	char path[32];
	u64 ticks;

	snprintf(path, sizeof(path), "/proc/%d", request->pid);
	if (stat(path, &process) < 0 ||
	    !op_process_stat_field(request->pid, START_TIME_FIELD, &ticks))
		return op_nanoseconds(map->st_mtim) >= request->mtime_ns;
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return (map->st_uid == process.st_uid || map->st_uid == 0) &&
		op_nanoseconds(map->st_mtim) + NSEC_PER_SEC / 10 >= op_nanoseconds(now) -
			op_nanoseconds(uptime) + (s64)ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

static int by_address(const void *left, const void *right, void *context _unused_)
{
	const struct op_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

/* Entries that overlap become one. */
static bool add_merged(struct op_symtab *symtab, struct op_symtab *entries)
{
	const struct op_symbol *end = entries->symbols.items + entries->symbols.count;

	op_array_sort(&entries->symbols, by_address, NULL);
	for (const struct op_symbol *first = entries->symbols.items, *next; first < end;
	     first = next) {
		const char *name = op_symbol_name(entries, first), *other = NULL;
		_cleanup_free_ char *both = NULL;
		u64 limit = first->address + first->size;

		for (next = first + 1; next < end && next->address < limit; next++) {
			limit = MAX(limit, next->address + next->size);
			if (strcmp(name, op_symbol_name(entries, next)) != 0)
				other = op_symbol_name(entries, next);
		}
		both = other ? op_format("[ambiguous: %s or %s]", name, other) : NULL;
		if ((other && !both) ||
		    !op_symtab_add(symtab, first->address, limit - first->address, both ?: name, 0))
			return false;
	}
	return true;
}

struct op_error *op_read_jit_map(struct op_reading *reading)
{
	_cleanup_(op_symtab_deinit) struct op_symtab entries = {};
	_cleanup_fclose_ FILE *file = NULL;
	_cleanup_free_ char *line = NULL;
	struct op_error *err;
	struct stat status;
	char path[32];
	size_t room;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", reading->request.pid);
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	file = fdopen(open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK), "r");
	if (!file || fstat(fileno(file), &status) < 0 || status.st_nlink != 1 ||
	    (u64)status.st_size == reading->request.size ||
	    !is_by_process(&status, &reading->request))
		return NULL;
	err = op_reading_drop_privileges(reading);
	while (!err && getline(&line, &room, file) > 0) {
		char *name;
		u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

		name += strspn(name, " \t");
		name[strcspn(name, "\r\n")] = '\0';
		if (size && name[0] && !op_symtab_add(&entries, start, size, name, 0))
			err = op_error_no_memory();
	}
	reading->result.size = status.st_size;
	return err ?:
		!entries.symbols.count || add_merged(&reading->symtab, &entries) ?
		NULL :
		op_error_no_memory();
}
