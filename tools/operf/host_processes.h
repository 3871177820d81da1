/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes that were there before us, as /proc shows them. */
#ifndef OP_OPERF_HOST_PROCESSES_H
#define OP_OPERF_HOST_PROCESSES_H

#include "lib/perf/processes.h"

/* Tells @all of the process @pid or, with 0, of every process. */
void op_host_read_processes(struct op_processes *all, pid_t pid);
/* Whether we are in a PID namespace, and perf gives all tasks outside it the ID 0. */
bool op_host_hides_tasks(void);

#endif
