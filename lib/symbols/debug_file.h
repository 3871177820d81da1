/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_DEBUG_FILE_H
#define OP_SYMBOLS_DEBUG_FILE_H

#include <limits.h>

#include "lib/symbols/elf_file.h"

#define OP_DEBUG_ROOT "/usr/lib/debug"

/* Opens the file under OP_DEBUG_ROOT that has this build ID. @found, if given, gets its path. */
bool op_debug_file_by_id(struct op_elf *ret, const char *build_id, char found[PATH_MAX]);
/* The same, and then the places that the debuglink of @binary, found at @path, leads to. */
bool op_debug_file_find(struct op_elf *ret, const struct op_elf *binary, const char *path,
			char found[PATH_MAX]);

#endif
