/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pool that keeps one copy of each string, so equal strings from it have equal addresses. */
#ifndef OP_BASE_STRINGS_H
#define OP_BASE_STRINGS_H

#include "lib/base/table.h"

/* A zeroed one is empty. */
struct op_strings {
	struct op_table table;
};

void op_strings_deinit(struct op_strings *strings);
/* Both return the pool's copy of the text, which lasts until deinit, or NULL without memory. */
const char *op_strings_add(struct op_strings *strings, const char *text);
_printf_(2, 3) const char *op_strings_format(struct op_strings *strings, const char *format, ...);

#endif
