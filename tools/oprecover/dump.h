/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the memory of a kernel that has crashed. It trusts nothing in there. */
#ifndef OP_OPRECOVER_DUMP_H
#define OP_OPRECOVER_DUMP_H

#include <libkdumpfile/kdumpfile.h>

#include "lib/base/error.h"

struct op_dump {
	const char *path;
	int fd;
	kdump_ctx_t *context;
};

/* Close must follow in any case. */
struct op_error *op_dump_open(struct op_dump *dump, const char *path);
void op_dump_close(struct op_dump *dump);

/* Returns false, and leaves zeros, if the dump lacks any of those bytes. */
bool op_dump_read(const struct op_dump *dump, u64 address, void *ret, size_t size);
/* Returns a copy with zeros behind it, which the caller frees; or NULL. */
void *op_dump_copy(const struct op_dump *dump, u64 address, u64 size);
/* These three return 0 for what is not there. The last asks the kernel's VMCOREINFO. */
u64 op_dump_word(const struct op_dump *dump, u64 address);
u32 op_dump_u32(const struct op_dump *dump, u64 address);
u64 op_dump_symbol(const struct op_dump *dump, const char *name);

#endif
