/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the list of --calls into probes of the module. */
#ifndef OP_DAEMON_CALL_PROBES_H
#define OP_DAEMON_CALL_PROBES_H

#include <oprofile/spans.h>

#include "lib/base/error.h"
#include "lib/base/strings.h"

/* A zeroed one has none. */
struct op_call_probes {
	u32 count;
	const char
		*names[OP_MAX_PROBES]; /* by the probe's number; copies of a function share one */
};

/* Fails if the kernel would accept a kprobe, and never run it. */
struct op_error *op_kprobes_check(void);
/*
 * Has the module behind @buffer time all that @list asks for. The names go into @strings. Functions
 * that only a glob has found are left out if they cannot be probed, and standard error says so.
 */
struct op_error *op_call_probes_attach(struct op_call_probes *probes, int buffer, const char *list,
				       struct op_strings *strings);

#endif
