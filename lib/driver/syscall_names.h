/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names of this machine's system calls, as of the headers that the programs were built with. */
#ifndef OP_DRIVER_SYSCALL_NAMES_H
#define OP_DRIVER_SYSCALL_NAMES_H

#include "lib/base/util.h"

/* Returns NULL if the number has no known name. */
const char *op_syscall_name(u32 number, bool is_32_bit);
bool op_is_syscall_name(const char *name);

#endif
