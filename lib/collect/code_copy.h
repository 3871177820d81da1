/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies a function out of the running kernel, with names in place of its addresses. */
#ifndef OP_COLLECT_CODE_COPY_H
#define OP_COLLECT_CODE_COPY_H

#include "lib/collect/kernel_map.h"
#include "lib/symbols/kept_code.h"

/* A source of samples sets the first five. */
struct op_running_code {
	struct op_kernel_map *map;
	/* Applies to the map all the changes of code up to now. */
	void (*refresh)(void *context);
	/* Names an address that the map does not know. Its start goes to @ret. May be NULL. */
	bool (*name)(void *context, u64 address, struct op_symbol_row *ret);
	void *context;
	bool follows_bpf; /* a refresh also tells of every BPF program that has gone */

	struct op_elf kcore; /* stays open until the caller closes it */
	bool is_refused; /* by the kernel, as under lockdown */
};

/* Adds @function of @image to @list. Returns false if it has gone, or cannot be copied safely. */
bool op_code_copy(struct op_running_code *code, struct op_image *image,
		  const struct op_symbol_row *function, struct op_bytes *list);

#endif
