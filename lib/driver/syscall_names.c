// SPDX-License-Identifier: GPL-2.0-or-later
/* The Makefile makes the two lists from the kernel's headers. */
#include <asm/unistd.h>
#include <oprofile/spans.h>

#include "lib/driver/syscall_names.h"

static const char *const names[2][OP_MAX_SYSCALLS] = {
	{
#include "lib/driver/syscalls.h"
	},
	{
#include "lib/driver/syscalls32.h"
	},
};

const char *op_syscall_name(u32 number, bool is_32_bit)
{
	return number < OP_MAX_SYSCALLS ? names[is_32_bit][number] : NULL;
}

bool op_is_syscall_name(const char *name)
{
	for (u32 i = 0; i < OP_MAX_SYSCALLS; i++) {
		if (names[0][i] && !strcmp(names[0][i], name))
			return true;
	}
	return false;
}
