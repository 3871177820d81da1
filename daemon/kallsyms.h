/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asks the running kernel what is at an address. Unlike /proc/kallsyms, this costs nothing at the
 * start, and works under kptr_restrict=2.
 */
#ifndef OP_DAEMON_KALLSYMS_H
#define OP_DAEMON_KALLSYMS_H

#include <oprofile/ioctl.h>

#include "lib/base/strings.h"

struct op_kallsym {
	u64 epoch;
	u64 start;
	u64 size;
	const char *name;
	const char *module; /* empty for the kernel itself and for BPF programs */
	struct op_symbol_query query; /* holds the text */
};

/*
 * Finds the function at @address, through the module's open @buffer. The names in @ret point into
 * @ret itself. Returns false if nothing is there; the epoch is valid even then.
 */
bool op_kallsyms_find(int buffer, u64 address, struct op_kallsym *ret);
/* Whether the name is one that the kernel gives to a BPF program or trampoline. */
bool op_kallsym_is_bpf(const struct op_kallsym *symbol);
/* Finds the bounds of the kernel's own image, around the address @inside. It starts at _stext. */
void op_kallsyms_kernel_range(int buffer, u64 inside, u64 *start, u64 *end);
/* Returns the address of the first page of the text of @module, which has the address @inside. */
u64 op_kallsyms_module_start(int buffer, u64 inside, const char *module);
/* Returns the list for struct op_image_row, which it keeps in @strings; or NULL. */
const char *op_kallsyms_scheduler(struct op_strings *strings);

#endif
