/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long a cycle of one CPU takes, which changes with its clock speed. That is the time in which
 * the CPU was not idle, divided by the cycles that a counter found in it.
 */
#ifndef OP_CPU_SPEED_H
#define OP_CPU_SPEED_H

#include <linux/math64.h>

#define OP_SPEED_SHIFT 20

struct op_cpu_speed {
	u64 cycle_ns; /* shifted left by OP_SPEED_SHIFT */
	/* The speed is measured anew in each window of some overflows. */
	u64 window_start; /* 0 before the first overflow */
	u64 halted_ns; /* how long the counter had stood still by then */
	u64 cycles;
	unsigned int overflows;
	bool halts_in_guests;
};

/*
 * Overflows may be counted between these two, which have one user at a time. The first returns 0 or
 * an error. The second also may run without it. Context: process, without the CPU hotplug lock.
 */
int op_cpu_speeds_start(void);
void op_cpu_speeds_stop(void);

/*
 * Starts from the guess @khz. With @halts_in_guests, the counter also stands still while the CPU
 * runs a guest. No overflow may be counted meanwhile. Context: any.
 */
void op_cpu_speed_init(struct op_cpu_speed *speed, u32 khz, bool halts_in_guests);

/* Context of all below: NMI, on the CPU that is measured. */

/* Counts an overflow after @cycles. */
void op_cpu_speed_count(struct op_cpu_speed *speed, u64 cycles, u64 now);

static inline u64 op_cycles_to_ns(const struct op_cpu_speed *speed, u64 cycles)
{
	return mul_u64_u64_shr(cycles, speed->cycle_ns, OP_SPEED_SHIFT);
}

static inline u64 op_ns_to_cycles(const struct op_cpu_speed *speed, u32 ns)
{
	return div64_u64((u64)ns << OP_SPEED_SHIFT, speed->cycle_ns);
}

#endif
