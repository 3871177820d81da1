/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_PMU_PROBE_H
#define OP_PMU_PROBE_H

#include <linux/cpumask.h>

/* Returns whether the kernel offers a cycle counter that can sample. Context: process. */
bool op_pmu_present(void);
/*
 * Runs a cycle counter on one of @cpus for up to half a second, to prove that it interrupts.
 * Returns 0 and stores the measured clock rate, or returns an error through op_fail(). Context:
 * process, under op_session_mutex.
 */
int op_pmu_prove(const struct cpumask *cpus, u64 *cycles_per_second);

#endif
