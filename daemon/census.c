// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module takes the census first, and then we drain its rings. What ends in between has a record
 * in both, and only the one from the rings counts.
 */
#include <oprofile/flight.h>
#include <sys/ioctl.h>

#include "daemon/census.h"
#include "daemon/locks.h"
#include "daemon/samples.h"
#include "daemon/source.h"

static bool has_ended(struct op_buffer_source *source, enum op_record_type type, u64 who, u64 after)
{
	const struct op_last_end *end = op_table_find(&source->last_ends, (u64[]){ type, who });

	return end && end->time > after;
}

static struct op_error *on_wait(void *source, const struct op_wait_record *record,
				const struct op_sample_record *sleeper,
				const struct op_sample_record *waker)
{
	return has_ended(source, OP_RECORD_WAIT, sleeper->tid, sleeper->time) ?
		NULL :
		op_take_wait_record(source, record, sleeper, waker);
}

static struct op_error *on_lock(void *source, const struct op_lock_record *record,
				const struct op_sample_record *sample)
{
	return record->event == OP_LOCK_WAIT &&
			has_ended(source, OP_RECORD_LOCK, record->waiter, record->began) ?
		NULL :
		op_take_lock_record(source, record, sample);
}

static struct op_error *on_stall(void *source, const struct op_stall_record *record)
{
	return has_ended(source, OP_RECORD_STALL, op_stall_place(record), record->start) ?
		NULL :
		op_take_stall_record(source, record);
}

/* Its holds have a join of their own, as each comes again once it has ended. */
static struct op_error *decode(struct op_buffer_source *source, const u64 *words, size_t count)
{
	static const struct op_decoder_handlers handlers = { .samples = op_take_sample_records,
							     .wait = on_wait,
							     .lock = on_lock,
							     .stall = on_stall };
	struct op_lock_join join = source->lock_join;
	struct op_error *err;

	source->lock_join = (struct op_lock_join){ .take = join.take, .context = join.context };
	source->recording->collector.is_provisional = true;
	err = op_decode(words, count, &handlers, source) ?: op_locks_settle(source, true);
	source->recording->collector.is_provisional = false;
	op_lock_join_deinit(&source->lock_join);
	source->lock_join = join;
	return err;
}

struct op_error *op_census_take(struct op_buffer_source *source)
{
	_cleanup_free_ u64 *words = calloc(1, OP_MAX_CENSUS_BYTES);
	struct op_census_query query = { .records = (uintptr_t)words };
	struct op_error *err;

	if (!words)
		return op_error_no_memory();
	if (ioctl(source->buffer, OP_IOC_CENSUS, &query) < 0)
		return op_error_os(errno, "cannot ask the module what is under way");
	source->last_ends = OP_TABLE(struct op_last_end);
	err = op_buffer_source_drain(source) ?: op_locks_settle_all_read(source);
	err = err ?: decode(source, words, query.size / sizeof(u64));
	op_table_clear(&source->last_ends);
	source->last_ends = (struct op_table){};
	return err;
}
