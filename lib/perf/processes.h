/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each process has mapped, followed through perf's records. */
#ifndef OP_PERF_PROCESSES_H
#define OP_PERF_PROCESSES_H

#include "lib/collect/sample.h"
#include "lib/perf/jit_code.h"
#include "lib/perf/mapping_set.h"

struct op_process {
	u64 key; /* its ID */
	struct op_mapping_set *mappings;
	struct op_jit_code *jit; /* or NULL */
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
	OP_ARRAY(struct op_jit_code *) jits; /* these outlast their processes */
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
/* Returns the process of a thread, or else @tid. */
u32 op_processes_pid_of(struct op_processes *all, u32 tid);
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
/*
 * Returns the location of @address. Its image is NULL if no executable memory is known there, or
 * without memory.
 */
struct op_frame op_processes_resolve(struct op_processes *all, struct op_process *process,
				     u64 address);
/* Names the generated code that has had no name at its sample. Call it after the last one. */
void op_processes_name_late_code(struct op_processes *all);

/* Prepares for a sample at @time. Returns a number that changes with what addresses mean. */
static inline u64 op_process_version(struct op_process *process, u64 time)
{
	if (!process)
		return 0;
	return process->version + (process->jit ? op_jit_code_seek(process->jit, time) << 32 : 0);
}

#endif
