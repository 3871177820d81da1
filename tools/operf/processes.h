/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each process has mapped, followed through perf's records. */
#ifndef OP_OPERF_PROCESSES_H
#define OP_OPERF_PROCESSES_H

#include "lib/collect/recording.h"

struct op_mapping {
	u64 start;
	u64 end;
	u64 offset;
	const char *path;
	const char *build_id; /* empty if the kernel gave none */
	u64 inode;
	struct op_image *image; /* of its file, once it has a sample */
};

struct op_process {
	u64 key; /* its ID */
	OP_ARRAY(struct op_mapping) mappings; /* a later one hides an earlier one */
	struct op_mapping program;
};

/* Without memory, addresses merely stay unknown. */
struct op_processes {
	struct op_recording *recording;
	struct op_table processes;
	struct op_table threads;
	struct op_table files;
	struct op_image *vdso;
	struct op_error *error; /* the first */
};

void op_processes_init(struct op_processes *all, struct op_recording *recording);
void op_processes_deinit(struct op_processes *all);
/* For a process that was there before us. */
void op_processes_read(struct op_processes *all, pid_t pid);

void op_processes_fork(struct op_processes *all, u32 pid, u32 tid, u32 parent_pid, u32 parent_tid);
void op_processes_name(struct op_processes *all, u32 pid, u32 tid, const char *comm, bool is_exec);
void op_processes_map(struct op_processes *all, u32 pid, struct op_mapping mapping);

/* OP_COMM_SIZE bytes. */
const char *op_processes_comm(struct op_processes *all, u32 tid);
/* Valid until the next of the changes above. The calls below also take the NULL of an unknown one.
 */
struct op_process *op_processes_find(struct op_processes *all, u32 pid);
struct op_image *op_processes_application(struct op_processes *all, struct op_process *process);
struct op_frame op_processes_frame(struct op_processes *all, struct op_mapping *mapping, u32 pid,
				   u64 address);

/* The frame has no image if no executable memory is known at @address. */
static inline struct op_frame op_processes_resolve(struct op_processes *all,
						   struct op_process *process, u64 address)
{
	for (size_t i = process ? process->mappings.count : 0; i--;) {
		struct op_mapping *mapping = &process->mappings.items[i];

		if (address < mapping->start || address >= mapping->end)
			continue;
		if (!mapping->image)
			return op_processes_frame(all, mapping, (u32)process->key, address);
		return (struct op_frame){ mapping->image,
					  address - mapping->start + mapping->offset };
	}
	return (struct op_frame){};
}

#endif
