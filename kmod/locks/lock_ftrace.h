/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The two sets of hooks. Context of all: process, and only one at a time. Detaching waits until no
 * task is in a hook. A set keeps its filter until it is freed, as ftrace cannot use it again after
 * that.
 */
#ifndef OP_LOCK_FTRACE_H
#define OP_LOCK_FTRACE_H

#include <linux/ftrace.h>

#include "kmod/base/compat.h"

#if defined(CONFIG_SMP) && !defined(CONFIG_PREEMPT_RT) && defined(OP_HAVE_FTRACE_ARGUMENTS)
#define OP_HAVE_LOCK_HOOKS

/* Unlike tracepoints, hooks also run where nothing keeps the workspaces and the rings. */
static __always_inline bool op_hook_may_record(void)
{
	return rcu_is_watching() && cpu_online(raw_smp_processor_id());
}

/* Returns whether it has attached them. */
bool op_slow_path_hooks_attach(void);
void op_slow_path_hooks_detach(void);
void op_slow_path_hooks_free(void);
/* Returns the bits of the types of lock whose every release now has a hook. */
unsigned int op_release_hooks_attach(void);
void op_release_hooks_detach(void);
void op_release_hooks_free(void);

#else

static inline bool op_slow_path_hooks_attach(void)
{
	return false;
}

static inline void op_slow_path_hooks_detach(void)
{
}

static inline void op_slow_path_hooks_free(void)
{
}

static inline unsigned int op_release_hooks_attach(void)
{
	return 0;
}

static inline void op_release_hooks_detach(void)
{
}

static inline void op_release_hooks_free(void)
{
}

#endif
#endif
