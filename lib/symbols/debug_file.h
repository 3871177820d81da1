/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_DEBUG_FILE_H
#define OP_SYMBOLS_DEBUG_FILE_H

#include <limits.h>

#include "lib/symbols/elf_file.h"

#define OP_DEBUG_ROOT "/usr/lib/debug"

/*
 * Opens the file under OP_DEBUG_ROOT that has this build ID, or returns false. @found, if given,
 * gets its path. The caller closes @ret.
 */
bool op_debug_file_by_id(struct op_elf *ret, const char *build_id, char found[PATH_MAX]);
/* Does the same, and then tries the places that the debuglink of @binary, at @path, leads to. If
 * that path is below @root, so are they. */
bool op_debug_file_find(struct op_elf *ret, const struct op_elf *binary, const char *root,
			const char *path, char found[PATH_MAX]);
/*
 * Returns the path of the entry for @build_id in perf's cache, ~/.debug, followed by @suffix. The
 * caller frees it. Returns NULL if there can be none.
 */
char *op_perf_cache_path(const char *build_id, const char *suffix);

#endif
