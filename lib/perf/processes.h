/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each process has mapped, followed through perf's records. */
#ifndef OP_PERF_PROCESSES_H
#define OP_PERF_PROCESSES_H

#include "lib/collect/sample.h"
#include "lib/perf/machine.h"

struct op_process {
	u64 key; /* its ID */
	OP_ARRAY(struct op_mapping) mappings; /* a later one hides an earlier one */
	struct op_mapping program;
	u64 version; /* of the mappings. Processes with the same one have the same mappings. */
	bool is_target; /* its children inherit this */
	bool may_have_ended; /* only during a sweep: no living thread has been found yet */
};

/* Without memory, addresses merely stay unknown. */
struct op_processes {
	struct op_images *images;
	struct op_machine *machine;
	struct op_table processes;
	struct op_table threads;
	u64 changes; /* counts the calls that change a process or a thread */
	u32 nr_exits; /* since the last sweep */
	u64 last_sweep;
};

/* @images and @machine must outlive @all. */
void op_processes_init(struct op_processes *all, struct op_images *images,
		       struct op_machine *machine);
void op_processes_deinit(struct op_processes *all);

/* These four follow perf's records. They copy the text that they are given. */
void op_processes_fork(struct op_processes *all, u32 pid, u32 tid, u32 parent_pid, u32 parent_tid);
void op_processes_name(struct op_processes *all, u32 pid, u32 tid, const char *comm, bool is_exec);
void op_processes_map(struct op_processes *all, u32 pid, struct op_mapping mapping);
/* A thread is still sampled after this record, so it is forgotten only a while later. */
void op_processes_exit(struct op_processes *all, u32 tid, u64 time);

/*
 * Returns the thread's name as OP_COMM_SIZE bytes, which are all zero for an unknown thread. It is
 * valid until the next of the four calls above.
 */
const char *op_processes_comm(struct op_processes *all, u32 tid);
/* These two keep the cgroup in which a thread was last seen, or NULL. @path must last. */
void op_processes_set_cgroup(struct op_processes *all, u32 tid, const char *path);
const char *op_processes_cgroup(struct op_processes *all, u32 tid);
/*
 * Returns the process, or NULL if it is unknown. The pointer is valid until the next of the
 * four calls. The functions below that take a process also accept NULL.
 */
struct op_process *op_processes_find(struct op_processes *all, u32 pid);
/* Returns the image of the process's program, or NULL if there is none. */
struct op_image *op_processes_application(struct op_processes *all, struct op_process *process);
/* The slow path of op_processes_resolve(), for a @mapping that has no image of its own yet. */
struct op_frame op_processes_frame(struct op_processes *all, struct op_mapping *mapping, u32 pid,
				   u64 address);

/*
 * Returns the location of @address. Its image is NULL if no executable memory is known there, or
 * without memory.
 */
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
