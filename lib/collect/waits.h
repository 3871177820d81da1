/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Waits, as every source hands them to a recording. They are samples of three events of their own,
 * and do not count as taken or lost.
 */
#ifndef OP_COLLECT_WAITS_H
#define OP_COLLECT_WAITS_H

#include "lib/collect/recording.h"

struct op_wait {
	enum op_state state;
	u64 ns;
	u64 weight; /* @ns, or more if it was sampled and stands for other short waits too */
	u32 cpu;
	s64 end;
	bool is_unfinished;
	struct op_actor sleeper; /* it may have no stack */
	const struct op_actor *waker; /* or NULL; an interrupt needs only flags and a stack */
};

/* Gives the run the events of waits. Call it before the recording is prepared. */
void op_recording_keep_waits(struct op_recording *recording);
bool op_recording_keeps_waits(const struct op_recording *recording);
/* Both return false without memory. */
bool op_recording_add_wait(struct op_recording *recording, const struct op_wait *wait);
/* Adds the exact time that @thread, which needs no stack, has spent in each state. */
bool op_recording_add_thread(struct op_recording *recording, const struct op_actor *thread,
			     const u64 ns[OP_NR_STATES]);

/* Waits for locks, and spans, use the rest too. */

/* Returns @actor, but an interrupt or the idle loop under its own name, and as no thread. */
struct op_actor op_actor_of_context(const struct op_actor *actor);
/* Gives @actor the unknown frame, in *@piece, if it has no stack. Returns false without memory. */
bool op_actor_ensure_stack(struct op_recording *recording, struct op_actor *actor, u32 *piece);

#endif
