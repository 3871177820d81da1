/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_PMU_PROBE_H
#define OP_PMU_PROBE_H

#include <linux/cpumask.h>

bool op_pmu_present(void);
int op_pmu_prove(const struct cpumask *cpus, u64 *cycles_per_second);

#endif
