/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the kernel's log, for the recording and its triggers. */
#ifndef OP_DAEMON_KERNEL_LOG_H
#define OP_DAEMON_KERNEL_LOG_H

#include "daemon/triggers.h"

/* Opens the log at its end. Returns -1 and sets errno if that fails. */
int op_kernel_log_open(void);
/* Takes the new lines from the time @since on. The log's clock is @ahead_ns ahead of op_now(). */
void op_kernel_log_read(int log, s64 ahead_ns, s64 since, struct op_triggers *triggers);

#endif
