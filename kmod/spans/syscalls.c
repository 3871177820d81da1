// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A return without an entry is not counted: it is a new child's, or that of a call that began
 * before the start. Both probes run in the task, and perhaps with preemption.
 */
#include <linux/compat.h>

#include "kmod/base/probes.h"
#include "kmod/spans/span_record.h"
#include "kmod/spans/syscalls.h"

static void on_enter(void *unused, struct pt_regs *regs, long id)
{
	struct op_span_place place;

	if (!op_span_enter(&place, true))
		return;
	if (op_span_is_wanted(&place)) {
		place.open->syscall.number = min_t(unsigned long, id, OP_ODD_SYSCALL) +
			(in_compat_syscall() ? OP_SPAN_SYSCALL32 : OP_SPAN_SYSCALL);
		place.open->syscall.start = ktime_get_mono_fast_ns();
	}
	op_span_leave(&place);
}

static void on_exit(void *unused, struct pt_regs *regs, long result)
{
	struct op_span_place place;
	struct op_open_span *call;

	if (!op_span_enter(&place, true))
		return;
	call = &place.open->syscall;
	if (call->start)
		op_call_end(&place, call->number, call->start, ktime_get_mono_fast_ns());
	call->start = 0;
	op_span_leave(&place);
}

static struct op_probe probes[] = {
	{ "sys_enter", on_enter },
	{ "sys_exit", on_exit },
	{},
};

int op_syscalls_attach(void)
{
	return probes[0].tracepoint ? 0 : op_probes_attach(probes);
}

void op_syscalls_detach(void)
{
	if (probes[0].tracepoint)
		op_probes_detach(probes);
}
