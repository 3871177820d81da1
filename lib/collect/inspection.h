/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorder and the processes that read files for it say to each other. */
#ifndef OP_COLLECT_INSPECTION_H
#define OP_COLLECT_INSPECTION_H

#include <limits.h>

#include "lib/symbols/elf_symbols.h"

#define OP_MAX_COPY_SIZE (256 << 20)

enum op_inspection_kind {
	OP_INSPECT_PROGRAM, /* known by its build ID if that is given, else by inode, size and time
			     */
	OP_INSPECT_MODULE, /* the path has the folders to search, one a line */
	OP_INSPECT_JIT_MAP, /* unless it still has this size, or is from before this time */
	OP_INSPECT_VDSO32,
};

/* One packet, cut after the path's NUL. It carries a socket for the answer, then the file. */
struct op_inspection_request {
	enum op_inspection_kind kind;
	pid_t pid;
	struct op_build_id build_id;
	char name[OP_MODULE_NAME_SIZE];
	u64 inode;
	u64 size;
	s64 mtime_ns;
	char path[PATH_MAX];
};

/*
 * The answer is one byte as soon as the file has proved readable or not, then this, the symbols,
 * their names and the copy.
 */
struct op_inspection_result {
	struct op_build_id build_id;
	char problem[160];
	bool identified;
	u32 checksum; /* of the whole file, where there is no build ID */
	struct op_segments segments;
	u32 nr_symbols;
	u32 names_size;
	u32 copy_size;
	u64 size; /* of a JIT's map */
};

/* Answers each request on @socket in a process of its own, until the socket is closed. */
__attribute__((noreturn)) void op_inspection_serve(int socket);

#endif
