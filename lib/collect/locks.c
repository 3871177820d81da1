// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/locks.h"
#include "lib/collect/placeholder.h"
#include "lib/collect/waits.h"

const char *const op_lock_type_names[OP_NR_LOCK_TYPES] = {
	[OP_LOCK_SPINLOCK] = "spinlock",      [OP_LOCK_RWLOCK_READ] = "rwlock:R",
	[OP_LOCK_RWLOCK_WRITE] = "rwlock:W",  [OP_LOCK_MUTEX] = "mutex",
	[OP_LOCK_RWSEM_READ] = "rwsem:R",     [OP_LOCK_RWSEM_WRITE] = "rwsem:W",
	[OP_LOCK_PERCPU_READ] = "pcpu-sem:R", [OP_LOCK_PERCPU_WRITE] = "pcpu-sem:W",
	[OP_LOCK_RT_MUTEX] = "rt_mutex",      [OP_LOCK_SEMAPHORE] = "semaphore",
};

void op_recording_keep_locks(struct op_recording *recording)
{
	const struct op_event_row event = { .unit = OP_UNIT_NANOSECONDS,
					    .sees = OP_SEES_WAITS | OP_SEES_LOCKS | OP_SEES_STACKS,
					    .is_weighted = true };
	struct op_event_row *events = &recording->events[OP_FIRST_LOCK_EVENT];

	events[OP_TIMED_WAIT] = events[OP_SAMPLED_SPIN] = events[OP_HELD_MEANWHILE] = event;
	events[OP_TIMED_WAIT].name = "lock-waiters";
	events[OP_SAMPLED_SPIN].name = "lock-spins";
	events[OP_SAMPLED_SPIN].sees |= OP_SEES_SOME_WAITS;
	events[OP_HELD_MEANWHILE].name = "lock-holders";
	events[OP_HELD_MEANWHILE].sees |= OP_SEES_HOLDERS;
}

static bool stand_in_for(struct op_recording *recording, struct op_image *image,
			 struct op_actor *holder, u32 *piece)
{
	static const char nobody[OP_COMM_SIZE] = OP_FREE_LOCK_NAME;

	holder->comm = nobody;
	holder->pieces = piece;
	holder->nr_pieces = op_collector_pieces(&recording->collector,
						&(struct op_frame){ image, 0 }, 1, piece);
	return holder->nr_pieces;
}

bool op_recording_add_lock(struct op_recording *recording, const struct op_lock_sample *lock)
{
	static const char nobody[OP_COMM_SIZE] = "[unknown]";
	struct op_actor holder = { .tid = OP_NONE, .tgid = OP_NONE, .comm = nobody };
	struct op_sample_detail detail = { .weight = lock->weight,
					   .length = lock->ns,
					   .state = lock->slept ? OP_STATE_BLOCKED :
								  OP_STATE_RUNNING,
					   .cause = &holder,
					   .object_kind = lock->type,
					   .object_name = lock->name };
	struct op_sample sample = { .counter = OP_FIRST_LOCK_EVENT + lock->kind,
				    .cpu = lock->cpu,
				    .time = lock->time,
				    .actor = op_actor_of_context(&lock->waiter),
				    .detail = &detail };
	u32 pieces[2];

	if (lock->holder)
		holder = op_actor_of_context(lock->holder);
	else if (lock->stand_in && !stand_in_for(recording, lock->stand_in, &holder, &pieces[1]))
		return false;
	holder.flags &= OP_CONTEXT_MASK | OP_SAMPLE_TARGET | OP_SAMPLE_CUT;
	holder.flags |= lock->holder ? lock->holder_flags : 0;
	sample.actor.flags &= OP_CONTEXT_MASK | OP_SAMPLE_TARGET | OP_SAMPLE_CUT;
	sample.actor.flags |= lock->weight != lock->ns ? OP_LOCK_WAIT_SAMPLED : 0;
	sample.actor.flags |= lock->is_unfinished ? OP_WAIT_UNFINISHED : 0;
	return op_actor_ensure_stack(recording, &sample.actor, &pieces[0]) &&
		op_actor_ensure_stack(recording, &holder, &pieces[1]) &&
		op_collector_note_instance(&recording->collector, &detail, lock->instance) &&
		op_collector_add(&recording->collector, &sample);
}
