// SPDX-License-Identifier: GPL-2.0-or-later
/* Find the file that a module was loaded from, before the next build replaces it. */
#include <fts.h>

#include "lib/base/file.h"
#include "lib/collect/readers.h"
#include "lib/symbols/finder.h"

#define MAX_CANDIDATES 64
/* Enough for a built kernel tree. */
#define MAX_ENTRIES 500000

struct candidates {
	int fds[MAX_CANDIDATES];
	size_t count;
};

static void search(char *dir, const char *name, struct candidates *candidates)
{
	char *tops[] = { dir, NULL };
	FTS *walk = fts_open(
		tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	FTSENT *entry;

	for (int seen = 0; walk && seen < MAX_ENTRIES && candidates->count < MAX_CANDIDATES &&
	     (entry = fts_read(walk));
	     seen++) {
		if (entry->fts_level && entry->fts_name[0] == '.') {
			fts_set(walk, entry, FTS_SKIP);
		} else if (op_is_module_file(entry->fts_name, name)) {
			candidates->fds[candidates->count] = op_open_regular(entry->fts_path);
			candidates->count += candidates->fds[candidates->count] >= 0;
		}
	}
	if (walk)
		fts_close(walk);
}

/* A copy with debug information goes before a stripped one. */
struct op_error *op_read_module(struct op_reading *reading)
{
	struct candidates candidates = {};
	char *dirs = reading->request.path, *dir;
	bool has_debug = false;
	struct op_error *err;

	while ((dir = strsep(&dirs, "\n")))
		search(dir, reading->request.name, &candidates);
	err = op_reading_drop_privileges(reading);
	for (size_t i = 0; i < candidates.count; i++) {
		_cleanup_elf_ struct op_elf file = {};

		if (!err && !has_debug && op_elf_open_packed(&file, dup(candidates.fds[i])) &&
		    !strcmp(file.build_id.hex, reading->request.build_id.hex) &&
		    op_elf_has_section(&file, ".text")) {
			has_debug = op_elf_has_section(&file, ".debug_info");
			op_close_at(&reading->copy);
			reading->copy = op_take_fd(&candidates.fds[i]);
		}
		op_close_at(&candidates.fds[i]);
	}
	return err;
}
