/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_KERNEL_ALIAS_H
#define OP_SYMBOLS_KERNEL_ALIAS_H

/*
 * Returns the name under which all tools show the kernel's function @name. That is @name itself,
 * or a constant.
 */
const char *op_kernel_usual_name(const char *name);

#endif
