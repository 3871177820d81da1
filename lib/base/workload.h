/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a profile lasts for: a command that we run, someone else's process, or just time. From
 * init on, the signals that would end us only end the wait, and go on to the command.
 */
#ifndef OP_BASE_WORKLOAD_H
#define OP_BASE_WORKLOAD_H

#include <signal.h>

#include "lib/base/error.h"

struct op_workload {
	char **command; /* or NULL */
	const char *user; /* who runs it, or NULL */
	pid_t pid; /* 0 if there is no process */
	int status; /* as a shell would give it */
	bool ended;
	bool interrupted;
	int pidfd;
	int gate;
	int signals;
	sigset_t old_mask;
};

/*
 * Checks that the command could be run, or that @pid exists. After an error, ->status is the one
 * to exit with. Deinit must follow in any case.
 */
struct op_error *op_workload_init(struct op_workload *workload, char **command, const char *user,
				  pid_t pid);
void op_workload_deinit(struct op_workload *workload);

/* Makes the command's process, which waits for op_workload_release(). Both do nothing without one.
 */
struct op_error *op_workload_fork(struct op_workload *workload);
struct op_error *op_workload_release(struct op_workload *workload);
/* Returns false when it has ended; true at @deadline, or when @fd, which may be -1, is readable. */
bool op_workload_wait(struct op_workload *workload, s64 deadline, int fd);

#endif
