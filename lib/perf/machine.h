/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What perf's records do not tell, and only the machine that they come from knows. */
#ifndef OP_PERF_MACHINE_H
#define OP_PERF_MACHINE_H

#include "lib/collect/image.h"

/* Executable memory of a process. Its text is from the images' strings. */
struct op_mapping {
	u64 start;
	u64 end;
	u64 offset;
	const char *path;
	const char *build_id; /* empty if the kernel gave none */
	u64 inode; /* these three are 0 where they are not known */
	u64 device;
	u32 generation;
	u32 tid; /* if not 0, the thread that shows it in /proc, as the first one may have ended */
	u32 pid; /* of the process that has made it */
	u64 time; /* of that; 0 if it was there at the start */
	bool is_deleted;
	bool is_shared;
	bool is_program; /* known to be; otherwise, the first file of a process is taken for that */
	struct op_image *image; /* of its file, once it has a sample */
};

/*
 * Each function returns the image for a mapping of the process @pid, or NULL without memory. The
 * first is called until the mapping has its image, and the second for every address in a vDSO.
 */
struct op_machine {
	struct op_image *(*file_image)(struct op_machine *machine, const struct op_mapping *mapping,
				       u32 pid);
	struct op_image *(*vdso_image)(struct op_machine *machine, const struct op_mapping *mapping,
				       u32 pid);
	/* Returns the path at which the jitdump of @mapping may be read, or NULL. Optional. */
	const char *(*jit_dump_path)(struct op_machine *machine, const struct op_mapping *mapping);
	bool has_monotonic_times; /* as a jitdump has */
	bool is_this_one; /* so the paths of its cgroups can be looked up */
};

#endif
