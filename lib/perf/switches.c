// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/perf/switches.h"

struct thread {
	u64 key; /* its ID */
	u32 pid;
	u32 cpu;
	enum {
		UNSEEN,
		FOLLOWED,
		EXITED
	} life;
	enum op_state state;
	u64 since;
	u64 ns[OP_NR_STATES];
	/* Of its last switch out. The numbers of pieces would not outlast a flush. */
	OP_ARRAY(struct op_frame) stack;
	u32 flags;
	bool blocks;
	bool has_left; /* its CPU, and has not been seen to come back */
	/*
	 * When the kernel began to take that stack. Its record of the switch comes later, by as
	 * long as the stack took, and the scheduler no longer counts that time as the thread's.
	 */
	u64 leaving_since;
};

void op_switches_init(struct op_switches *all, struct op_recording *recording,
		      struct op_processes *processes)
{
	*all = (struct op_switches){ .recording = recording,
				     .processes = processes,
				     .threads = OP_TABLE(struct thread) };
}

void op_switches_deinit(struct op_switches *all)
{
	for (u32 i = 0; i < all->threads.count; i++)
		free(((struct thread *)op_table_at(&all->threads, i))->stack.items);
	op_table_clear(&all->threads);
}

/* The idle task has the ID 0, and a thread that has been reaped has none. */
static struct thread *entry_of(struct op_switches *all, u32 tid)
{
	struct thread *thread;

	if (!tid || tid == UINT32_MAX)
		return NULL;
	thread = op_table_get(&all->threads, &(u64){ tid });
	all->no_memory |= !thread;
	return thread;
}

void op_switches_begin(struct op_switches *all, const struct op_sighting *seen, enum op_state state)
{
	struct thread *thread = entry_of(all, seen->tid);

	if (thread && thread->life != FOLLOWED)
		*thread = (struct thread){ .key = thread->key,
					   .pid = seen->pid,
					   .life = FOLLOWED,
					   .state = state,
					   .since = seen->time };
}

void op_switches_fork(struct op_switches *all, u32 parent_tid, const struct op_sighting *child)
{
	const struct thread *parent = op_table_find(&all->threads, &(u64){ parent_tid });

	if (parent && parent->life == FOLLOWED)
		op_switches_begin(all, child, OP_STATE_RUNNABLE);
}

/* Returns NULL for a thread that is not followed. A new one is taken to be running. */
static struct thread *thread_of(struct op_switches *all, const struct op_sighting *seen)
{
	struct thread *thread = entry_of(all, seen->tid);

	if (thread && thread->life == UNSEEN)
		op_switches_begin(all, seen, OP_STATE_RUNNING);
	if (!thread || thread->life != FOLLOWED)
		return NULL;
	thread->cpu = seen->cpu;
	return thread;
}

struct op_actor op_switches_actor(struct op_switches *all, const struct op_sighting *seen)
{
	struct op_process *process = op_processes_find(all->processes, seen->pid);

	return (struct op_actor){
		.flags = seen->flags | (process && process->is_target ? OP_SAMPLE_TARGET : 0),
		.tid = seen->tid,
		.tgid = seen->pid,
		.pieces = seen->pieces,
		.nr_pieces = seen->nr_pieces,
		.comm = seen->comm ?: op_processes_comm(all->processes, seen->tid),
		.cgroup = op_processes_cgroup(all->processes, seen->tid),
		.application = op_processes_application(all->processes, process)
	};
}

static struct op_sighting sighting_of(const struct op_switches *all, const struct thread *thread)
{
	return (struct op_sighting){
		.pid = thread->pid,
		.tid = (u32)thread->key,
		.flags = thread->flags | (all->all_are_targets ? OP_SAMPLE_TARGET : 0),
	};
}

/* Ends the thread's present state at @time. @wait has what is known of how it ended. */
static void leave_state(struct op_switches *all, struct thread *thread, u64 time,
			struct op_wait wait)
{
	struct op_sighting sleeper = sighting_of(all, thread);
	u32 pieces[OP_MAX_DEPTH + 1];

	wait.ns = wait.weight = MAX(time, thread->since) - thread->since;
	thread->ns[thread->state] += wait.ns;
	thread->since += wait.ns;
	if (thread->state == OP_STATE_RUNNING)
		return;
	wait.state = thread->state;
	wait.cpu = thread->cpu;
	wait.end = (s64)time;
	sleeper.pieces = pieces;
	sleeper.nr_pieces = op_collector_pieces(&all->recording->collector, thread->stack.items,
						(u32)thread->stack.count, pieces);
	all->no_memory |= thread->stack.count && !sleeper.nr_pieces;
	wait.sleeper = op_switches_actor(all, &sleeper);
	all->no_memory |= !op_recording_add_wait(all->recording, &wait);
}

void op_switches_note_stack(struct op_switches *all, const struct op_sighting *seen, bool blocks)
{
	struct thread *thread = thread_of(all, seen);

	if (!thread)
		return;
	thread->stack.count = 0;
	for (u32 i = 0; i < seen->nr_pieces; i++) {
		if (!op_array_reserve(&thread->stack, OP_PIECE_FRAMES)) {
			all->no_memory = true;
			break;
		}
		thread->stack.count +=
			op_collector_frames(&all->recording->collector, seen->pieces[i],
					    &thread->stack.items[thread->stack.count]);
	}
	thread->flags = seen->flags;
	thread->blocks = blocks;
	thread->leaving_since = seen->time;
}

void op_switches_out(struct op_switches *all, const struct op_sighting *seen, bool is_preempted)
{
	struct thread *thread = thread_of(all, seen);

	if (!thread)
		return;
	if (thread->has_left) {
		all->unseen_returns++;
		thread->since = thread->leaving_since ?: seen->time;
	}
	thread->has_left = true;
	/* If it seemed to wait until now, it was running at the start. */
	thread->state = OP_STATE_RUNNING;
	leave_state(all, thread, thread->leaving_since ?: seen->time, (struct op_wait){});
	thread->leaving_since = 0;
	thread->state = is_preempted ? OP_STATE_RUNNABLE :
		thread->blocks	     ? OP_STATE_BLOCKED :
				       OP_STATE_ASLEEP;
}

bool op_switches_awaits_waker(const struct op_switches *all, u32 tid)
{
	const struct thread *thread = op_table_find(&all->threads, &(u64){ tid });

	return thread && thread->life == FOLLOWED && thread->state >= OP_STATE_ASLEEP;
}

void op_switches_wake(struct op_switches *all, u32 tid, u64 time, const struct op_sighting *seen)
{
	struct thread *thread = op_table_find(&all->threads, &(u64){ tid });
	struct op_actor waker = seen ? op_switches_actor(all, seen) : (struct op_actor){};

	leave_state(all, thread, time, (struct op_wait){ .waker = seen ? &waker : NULL });
	thread->state = OP_STATE_RUNNABLE;
}

void op_switches_in(struct op_switches *all, const struct op_sighting *seen)
{
	struct thread *thread = thread_of(all, seen);

	if (!thread)
		return;
	leave_state(all, thread, seen->time, (struct op_wait){});
	thread->state = OP_STATE_RUNNING;
	thread->stack.count = 0;
	thread->flags = 0;
	thread->blocks = thread->has_left = false;
	thread->leaving_since = 0;
}

static void end_thread(struct op_switches *all, struct thread *thread, u64 time)
{
	struct op_sighting sighting;
	struct op_actor actor;

	leave_state(all, thread, time, (struct op_wait){ .is_unfinished = true });
	op_array_clear(&thread->stack);
	thread->flags = 0;
	thread->life = EXITED;
	sighting = sighting_of(all, thread);
	actor = op_switches_actor(all, &sighting);
	all->no_memory |= !op_recording_add_thread(all->recording, &actor, thread->ns);
}

void op_switches_exit(struct op_switches *all, const struct op_sighting *seen)
{
	struct thread *thread = op_table_find(&all->threads, &(u64){ seen->tid });

	if (!thread || thread->life != FOLLOWED)
		return;
	if (thread->has_left) {
		all->unseen_returns++;
		thread->since = seen->time;
	}
	thread->state = OP_STATE_RUNNING;
	end_thread(all, thread, seen->time);
}

void op_switches_finish(struct op_switches *all, u64 time)
{
	for (u32 i = 0; i < all->threads.count; i++) {
		struct thread *thread = op_table_at(&all->threads, i);

		if (thread->life == FOLLOWED)
			end_thread(all, thread, time);
	}
}
