/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SAMPLE_H
#define OP_SAMPLE_H

#include <linux/ptrace.h>

#include "settings.h"

enum op_origin {
	OP_FROM_INTERRUPT, /* an IRQ or NMI, whose registers are those of the interrupted code */
	OP_FROM_PACER, /* the same, on the CPU that paces nmi-timer */
	OP_FROM_CODE, /* a tracepoint or software event, in the context that caused it */
};

int op_sample_init(const struct op_settings *settings);
void op_sample_deinit(void);
void op_sample_set_depth(unsigned int depth);
enum op_context op_sample(struct pt_regs *regs, unsigned int counter, enum op_origin origin,
			  u64 now);

#endif
