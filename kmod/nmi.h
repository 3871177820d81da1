/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_NMI_H
#define OP_NMI_H

#include <linux/cpumask.h>
#include <linux/ptrace.h>

/* Called for each NMI that answers op_nmi_send(). @now is CLOCK_MONOTONIC. Context: NMI. */
typedef void op_nmi_handler(struct pt_regs *regs, u64 now);

/* Installs the NMI handlers. Returns 0 or an error. Context: module load. */
int op_nmi_register(op_nmi_handler *handler);
/* Waits for stray NMIs of ours, and removes the handlers. Context: module unload. */
void op_nmi_unregister(void);
void op_nmi_send(const struct cpumask *cpus);
/* Lets this CPU absorb one unknown NMI, after it claimed one on a guess. Context: NMI. */
void op_nmi_note_claim(u64 now);
/*
 * Waits up to a second until @cpu has handled its last NMI. Returns true if none is outstanding.
 * Otherwise it stops expecting that NMI, and returns false. Context: process.
 */
bool op_nmi_wait(unsigned int cpu);
/* Returns how many unknown NMIs were taken for ours since the module was loaded. Context: any. */
u64 op_nmi_absorbed(void);

#endif
