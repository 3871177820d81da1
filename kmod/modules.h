/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_MODULES_H
#define OP_MODULES_H

#include <linux/compiler.h>
#include <oprofile/ioctl.h>

extern u32 op_modules_changes;

/* How often modules have come or gone since the open. Context: NMI. */
static inline u32 op_modules_epoch(void)
{
	return READ_ONCE(op_modules_changes);
}

int op_modules_init(bool extended_stream);
void op_modules_deinit(void);
long op_module_ioctl(struct op_module_query __user *user_query);
long op_symbol_ioctl(struct op_symbol_query __user *user_query);

#endif
