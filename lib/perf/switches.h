/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows threads through their states by perf's records, and hands their waits to a recording.
 * The calls must come in the order of their times.
 */
#ifndef OP_PERF_SWITCHES_H
#define OP_PERF_SWITCHES_H

#include "lib/collect/waits.h"
#include "lib/perf/processes.h"

/* A thread at one moment, with its stack if that is known. */
struct op_sighting {
	u32 pid;
	u32 tid;
	u32 cpu;
	u32 flags; /* enum op_context and OP_SAMPLE_CUT */
	const char *comm; /* in place of the thread's own, or NULL */
	u64 time;
	const u32 *pieces;
	u32 nr_pieces;
};

struct op_switches {
	struct op_recording *recording;
	struct op_processes *processes;
	bool all_are_targets;
	struct op_table threads;
	u64 unseen_returns; /* to a CPU. The time until the next switch is then left out. */
	bool no_memory;
};

/* @recording and @processes must outlive @all. */
void op_switches_init(struct op_switches *all, struct op_recording *recording,
		      struct op_processes *processes);
void op_switches_deinit(struct op_switches *all);

/* Returns all that is known of the task of @seen. */
struct op_actor op_switches_actor(struct op_switches *all, const struct op_sighting *seen);

/* A thread is found at the start. */
void op_switches_begin(struct op_switches *all, const struct op_sighting *thread,
		       enum op_state state);
/* The child is followed if its parent is. The records may also tell of other tasks' forks. */
void op_switches_fork(struct op_switches *all, u32 parent_tid, const struct op_sighting *child);
/* Gives the stack of a thread that is about to be switched out, and whether it then is blocked. */
void op_switches_note_stack(struct op_switches *all, const struct op_sighting *thread, bool blocks);
void op_switches_out(struct op_switches *all, const struct op_sighting *thread, bool is_preempted);
/* Whether the thread is followed, and waits to be woken. Only then may the next call be made.
 * Its @waker may be NULL. */
bool op_switches_awaits_waker(const struct op_switches *all, u32 tid);
void op_switches_wake(struct op_switches *all, u32 tid, u64 time, const struct op_sighting *waker);
void op_switches_in(struct op_switches *all, const struct op_sighting *thread);
void op_switches_exit(struct op_switches *all, const struct op_sighting *thread);
/* Ends all threads that are left, and clips their waits at @time. */
void op_switches_finish(struct op_switches *all, u64 time);

#endif
