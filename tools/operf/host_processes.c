// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/open.h"
#include "tools/operf/host_processes.h"

#define FIRST_PID_NAMESPACE 0xeffffffc /* its inode number, which is fixed */

/* Lines are "START-END PERMISSIONS OFFSET DEVICE INODE PATH". Returns false unless it is code. */
static bool parse_mapping(char *line, struct op_mapping *mapping)
{
	char *at;

	line[strcspn(line, "\n")] = '\0';
	*mapping = (struct op_mapping){ .start = strtoull(line, &at, 16), .build_id = "" };
	mapping->end = strtoull(at + 1, &at, 16);
	if (strlen(at) < strlen(" rwxp ") || at[3] != 'x')
		return false;
	mapping->is_shared = at[4] == 's';
	mapping->offset = strtoull(at + strlen(" rwxp"), &at, 16);
	mapping->inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
	mapping->path = at + strspn(at, " ");
	return true;
}

/* Returns false if the thread @tid shows no mappings, as it has ended. */
static bool read_mappings(struct op_processes *all, pid_t pid, pid_t tid)
{
	char line[PATH_MAX + 128], program[PATH_MAX] = "";
	_cleanup_fclose_ FILE *maps = NULL;
	struct op_mapping mapping;
	bool any = false;

	snprintf(line, sizeof(line), "/proc/%d/exe", tid);
	if (readlink(line, program, sizeof(program) - 1) < 0)
		program[0] = '\0';
	snprintf(line, sizeof(line), "/proc/%d/maps", tid);
	maps = fopen(line, "re");
	while (maps && fgets(line, sizeof(line), maps)) {
		any = true;
		if (!parse_mapping(line, &mapping))
			continue;
		mapping.tid = tid;
		mapping.is_program = program[0] && !strcmp(mapping.path, program);
		op_processes_map(all, pid, mapping);
	}
	return any;
}

static void read_process(struct op_processes *all, pid_t pid)
{
	char path[64], comm[2 * OP_COMM_SIZE];
	bool has_mappings = false;
	op_ids threads = {};

	op_error_destroy(op_list_threads(pid, &threads));
	op_array_for_each(tid, &threads) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, *tid);
		op_read_line(path, comm, sizeof(comm));
		op_processes_name(all, pid, *tid, comm, false);
		has_mappings = has_mappings || read_mappings(all, pid, *tid);
	}
	free(threads.items);
}

void op_host_read_processes(struct op_processes *all, pid_t pid)
{
	op_ids pids = {};

	if (pid)
		read_process(all, pid);
	else
		op_error_destroy(op_list_processes(&pids));
	op_array_for_each(each, &pids)
		read_process(all, *each);
	free(pids.items);
}

bool op_host_hides_tasks(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE;
}
