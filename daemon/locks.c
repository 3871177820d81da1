// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/timerfd.h>

#include "daemon/locks.h"
#include "daemon/samples.h"
#include "lib/collect/locks.h"
#include "lib/collect/placeholder.h"

/* The kernel can name a module's lock only until the module is unloaded, so we read often. */
#define READ_INTERVAL_NS (50 * NSEC_PER_MSEC)
/* A longer gap between ticks means that the CPU was offline, or the machine asleep. */
#define MAX_PERIODS_IN_TICK 1000
/* A record is settled this long after its time. Other CPUs' records are all in by then. */
#define SETTLING_DELAY_NS (500 * NSEC_PER_MSEC)

static struct op_error *add(struct op_buffer_source *source, const struct op_lock_sample *lock)
{
	return op_recording_add_lock(source->recording, lock) ? NULL : op_error_no_memory();
}

/* @lock has the wait that @share is a part of. */
static struct op_error *add_share(struct op_buffer_source *source, struct op_lock_sample lock,
				  const struct op_lock_share *share)
{
	const struct op_lock_item *hold = share->holder;
	u32 pieces[OP_MAX_DEPTH + 1];
	struct op_actor holder;

	lock.kind = OP_HELD_MEANWHILE;
	lock.ns = lock.weight = share->ns;
	lock.instance = 0;
	if (!hold) {
		lock.stand_in = share->was_free ? source->free_lock : NULL;
		return add(source, &lock);
	}
	lock.holder = &holder;
	lock.holder_flags = (hold->record.flags & OP_LOCK_UNFINISHED ? OP_HOLDER_SAMPLED : 0) |
		(share->is_estimated ? OP_HOLDER_ESTIMATED : 0) |
		(share->is_repeated ? OP_HOLDER_REPEATED : 0);
	return op_describe_actor(source, hold->sample, false, pieces, &holder) ?:
										 add(source, &lock);
}

static struct op_error *on_wait(void *context, const struct op_joined_wait *wait,
				const struct op_lock_share *shares, size_t count)
{
	struct op_buffer_source *source = context;
	const struct op_lock_item *waiter = wait->waiter;
	const struct op_lock_record *end = wait->end;
	struct op_lock_sample lock = {
		.kind = end ? OP_TIMED_WAIT : OP_SAMPLED_SPIN,
		.type = op_strings_add(&source->recording->images.strings,
				       op_lock_type_names[waiter->record.type]),
		.name = op_lock_name(&source->lock_names, waiter),
		.instance = waiter->record.lock,
		.slept = end && (end->flags & OP_LOCK_SLEPT),
		.is_unfinished = end && (end->flags & OP_LOCK_UNFINISHED),
		.ns = end ? end->time - end->began : wait->ns,
		.weight = wait->ns,
		.cpu = MIN(waiter->sample->cpu, OP_MAX_SAMPLE_CPU),
		.time = (s64)(end ?: &waiter->record)->time,
	};
	u32 pieces[OP_MAX_DEPTH + 1];
	struct op_error *err = lock.type && lock.name ? NULL : op_error_no_memory();

	err = err ?:
		    op_describe_actor(source, waiter->sample, waiter->starts_at_pc, pieces,
				      &lock.waiter);
	err = err ?: add(source, &lock);
	for (size_t i = 0; !err && i < count; i++)
		err = add_share(source, lock, &shares[i]);
	return err;
}

struct op_error *op_locks_init(struct op_buffer_source *source)
{
	const struct timespec interval = { .tv_nsec = READ_INTERVAL_NS };

	if (!source->recording->events[OP_FIRST_LOCK_EVENT].name)
		return NULL;
	op_lock_names_init(&source->lock_names, &source->kernel);
	source->lock_join = (struct op_lock_join){ .take = on_wait, .context = source };
	source->free_lock = op_image_placeholder(&source->recording->images, OP_FREE_LOCK_NAME);
	if (!source->free_lock)
		return op_error_no_memory();
	source->read_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (source->read_timer < 0 ||
	    timerfd_settime(source->read_timer, 0, &(struct itimerspec){ interval, interval },
			    NULL))
		return op_error_os(errno, "cannot make a timer");
	return NULL;
}

void op_locks_deinit(struct op_buffer_source *source)
{
	op_close_at(&source->read_timer);
	op_lock_join_deinit(&source->lock_join);
	op_lock_names_deinit(&source->lock_names);
}

struct op_error *op_take_lock_record(void *context, const struct op_lock_record *record,
				     const struct op_sample_record *sample)
{
	struct op_buffer_source *source = context;
	u64 period = NSEC_PER_SEC / MAX(source->status.frequency, 1);
	struct op_lock_item item;

	if (!source->lock_join.context)
		return NULL;
	source->newest_lock = MAX(source->newest_lock, (s64)record->time);
	if ((record->event == OP_LOCK_WAIT && record->type > OP_LOCK_RWLOCK_WRITE &&
	     !op_source_note_end(source, OP_RECORD_LOCK, record->waiter, record->time)) ||
	    !op_lock_names_describe(&source->lock_names, record, sample, &item))
		return op_error_no_memory();
	if (!op_lock_item_says_something(&item)) {
		free(item.sample);
		return NULL;
	}
	if ((record->flags & OP_LOCK_TICK) && record->tick_ns > MAX_PERIODS_IN_TICK * period)
		item.record.tick_ns = period;
	return op_lock_join_add(&source->lock_join, item) ? NULL : op_error_no_memory();
}

struct op_error *op_locks_settle(struct op_buffer_source *source, bool is_last)
{
	s64 newest = MAX(source->newest_lock, source->recording->drained_at);
	s64 horizon = is_last ? OP_FOR_EVER : newest - SETTLING_DELAY_NS;

	/* Each settling sorts all that is held. */
	if (!source->lock_join.context || horizon < source->locks_settled + SETTLING_DELAY_NS)
		return NULL;
	source->locks_settled = is_last ? 0 : horizon;
	return op_lock_join_settle(&source->lock_join, is_last ? UINT64_MAX : (u64)horizon);
}

struct op_error *op_locks_settle_all_read(struct op_buffer_source *source)
{
	return source->lock_join.context ?
		op_lock_join_settle(&source->lock_join, source->newest_lock + 1) :
		NULL;
}
