/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Waits for locks, as a source hands them to a recording. They are samples of three events of their
 * own, and do not count as taken or lost. Their stacks end outside the locking code.
 */
#ifndef OP_COLLECT_LOCKS_H
#define OP_COLLECT_LOCKS_H

#include <oprofile/locks.h>

#include "lib/collect/recording.h"

extern const char *const op_lock_type_names[OP_NR_LOCK_TYPES];

enum op_lock_sample_kind {
	OP_TIMED_WAIT, /* a wait from its beginning to its end */
	OP_SAMPLED_SPIN, /* a tick in a wait that no other sample counts */
	OP_HELD_MEANWHILE, /* a part of the time of one of those two. Only this has a holder. */
};

struct op_lock_sample {
	enum op_lock_sample_kind kind;
	const char *type; /* these two are from the images' strings */
	const char *name;
	u64 instance; /* any number that tells locks of one name apart, or 0. It is not stored. */
	bool slept;
	bool is_unfinished;
	u64 ns;
	u64 weight; /* @ns, or more if it was sampled and stands for other short waits too */
	u32 cpu;
	s64 time;
	struct op_actor waiter;
	const struct op_actor *holder; /* or NULL */
	struct op_image *stand_in; /* without a holder: a placeholder for one, or NULL */
	unsigned int holder_flags; /* OP_HOLDER_* */
};

/* Gives the run the events of locks. Call it before the recording is prepared. */
void op_recording_keep_locks(struct op_recording *recording);
/* Returns false without memory. */
bool op_recording_add_lock(struct op_recording *recording, const struct op_lock_sample *lock);

#endif
