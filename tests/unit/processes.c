// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/perf/processes.h"

#define SHELL 10
#define SERVER 20
#define SLOW_TO_END 30
#define FIRST_CHILD 1000

static bool is_known(struct op_processes *all, u32 pid, u32 tid)
{
	const struct op_process *process = op_processes_find(all, pid);

	return process && op_mapping_set_find(process->mappings, 0) &&
		!strcmp(op_processes_comm(all, tid), "sh");
}

Test(processes, ended_ones_are_forgotten_once_nothing_asks_for_them)
{
	struct op_images images = {};
	struct op_processes all;

	op_processes_init(&all, &images, NULL);
	op_processes_name(&all, SHELL, SHELL, "sh", true);
	op_processes_map(&all, SHELL,
			 (struct op_mapping){ .end = 4096, .path = "/bin/sh", .build_id = "" });
	op_processes_fork(&all, SERVER, SERVER, SHELL, SHELL);
	op_processes_fork(&all, SERVER, SERVER + 1, SERVER, SERVER);
	op_processes_exit(&all, SERVER, 0);
	op_processes_fork(&all, SLOW_TO_END, SLOW_TO_END, SHELL, SHELL);
	op_processes_exit(&all, SLOW_TO_END, 0);

	/* One child comes and goes in each millisecond. */
	for (u32 pid = FIRST_CHILD; pid < FIRST_CHILD + 50000; pid++) {
		op_processes_fork(&all, pid, pid, SHELL, SHELL);
		op_processes_exit(&all, pid, pid * NSEC_PER_MSEC);
		cr_assert(is_known(&all, pid, pid));
		cr_assert(is_known(&all, SLOW_TO_END, SLOW_TO_END));
		cr_assert_lt(all.processes.count, 4000);
		cr_assert_lt(all.threads.count, 4000);
	}
	cr_assert(is_known(&all, SHELL, SHELL));
	cr_assert(is_known(&all, SERVER, SERVER + 1));
	cr_assert_null(op_processes_find(&all, FIRST_CHILD));
	op_processes_deinit(&all);
	op_strings_deinit(&images.strings);
}
