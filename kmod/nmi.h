/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_NMI_H
#define OP_NMI_H

#include <linux/ptrace.h>

#ifdef CONFIG_X86_LOCAL_APIC
int op_nmi_register(void);
void op_nmi_unregister(void);
void op_nmi_send(unsigned int cpu);
bool op_nmi_wait(unsigned int cpu);
u64 op_nmi_absorbed(void);

/* Called for each NMI that answers op_nmi_send(). */
void op_nmi_sampler_interrupt(struct pt_regs *regs, u64 now);
#else
static inline int op_nmi_register(void)
{
	return 0;
}

static inline void op_nmi_unregister(void)
{
}
#endif

#endif
