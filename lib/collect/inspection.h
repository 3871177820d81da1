/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorder and the processes that read files for it say to each other. */
#ifndef OP_COLLECT_INSPECTION_H
#define OP_COLLECT_INSPECTION_H

#include <limits.h>

#include "lib/symbols/elf_symbols.h"

/* One packet, cut after the path's NUL. It carries a socket for the answer, then the file. */
struct op_inspection_request {
	u64 inode;
	u64 size;
	s64 mtime_ns;
	char path[PATH_MAX];
};

/*
 * The answer is one byte as soon as the file has proved readable or not, then this, the symbols
 * and their names.
 */
struct op_inspection_result {
	struct op_build_id build_id;
	char problem[160];
	bool identified;
	u32 checksum; /* of the whole file, where there is no build ID */
	struct op_segments segments;
	u32 nr_symbols;
	u32 names_size;
};

/* Answers each request on @socket in a process of its own, until the socket is closed. */
__attribute__((noreturn)) void op_inspection_serve(int socket);

#endif
