/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of the profiler's own processes. */
#ifndef OP_BASE_OWN_COMMANDS_H
#define OP_BASE_OWN_COMMANDS_H

#include "lib/base/text.h"

/* These work while samples are taken. opcontrol only waits. */
static const char *const op_working_commands[] = { "oprofiled", "opinspect", "operf", "optop" };

static inline bool op_is_own_command(const char *command)
{
	return op_name_index(op_working_commands, ARRAY_SIZE(op_working_commands), command) >= 0 ||
		!strcmp(command, "opcontrol");
}

#endif
