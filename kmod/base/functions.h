/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A module cannot look a name up, but some of the kernel's functions lie next to an exported one.
 */
#ifndef OP_FUNCTIONS_H
#define OP_FUNCTIONS_H

#include <linux/types.h>

struct op_function {
	unsigned long start; /* 0 if it has not been found */
	unsigned long size;
	bool is_copy; /* a compiler has given its name a suffix, and maybe other arguments */
};

/* Context: process. */
struct op_function op_function_near(const void *neighbour, const char *name);

#endif
