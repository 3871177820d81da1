/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls must not overlap, except where they say so. Each reason is a constant text. */
#ifndef OP_NMI_CLOCK_H
#define OP_NMI_CLOCK_H

#include "platform_timer.h"

/* Installs the NMI handler. Returns 0 or an error. Context: module load. */
int op_nmi_clock_register(void);
/* Context: module unload. */
void op_nmi_clock_unregister(void);

/* Context of these three: process, without the CPU hotplug lock. */

/*
 * Returns NULL if this machine's timers may be borrowed, or why not. Hypervisors that we have not
 * tried pass only if the user has @insisted.
 */
const char *op_nmi_clock_refusal(bool insisted);
/* Takes @timer and a pin, and aims them at @cpu. Returns NULL, or why not. */
const char *op_nmi_clock_borrow(const struct op_platform_timer *timer, unsigned int cpu);
/* Gives back what is borrowed, if anything. The clock must be halted. */
void op_nmi_clock_give_back(void);

/* Context of all below: process, under the CPU hotplug lock. */

/*
 * Starts ticks every @period nanoseconds on the borrowed timer, whose CPU must be online. Returns
 * NULL once the timer has delivered an NMI, or else why the clock stays halted.
 */
const char *op_nmi_clock_start(u32 period);
/* Lets the shot that is under way fire, and arms no more. Does nothing if the clock is halted. */
void op_nmi_clock_halt(void);
/* Returns whether the clock has fired since the last call, and its pin is still ours. */
bool op_nmi_clock_is_healthy(void);
/* Returns the CPU that takes the ticks, or -1 if the clock is halted. May overlap other calls. */
int op_nmi_clock_cpu(void);
/* Waits until the tick that is under way has ended. May overlap other calls. */
void op_nmi_clock_sync(void);

#endif
