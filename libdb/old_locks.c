// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/old_locks.h"

/* Sleeping and spinning were seen in different ways, so each has its own sample. */
struct pool {
	struct {
		u32 run;
		u32 object;
		u64 state;
	} key;
	u64 waited;
	u64 explained;
	bool has_too_many; /* its holders have more time than was waited */
};

static struct pool *pool_of(const struct op_session *session, struct op_table *pools,
			    const struct op_sample_row *row)
{
	const struct op_detail_row *detail = &session->details.items[row->detail];
	struct pool wanted = { .key = { op_sample_run(session, row), detail->object,
					detail->state } };

	return op_table_get(pools, &wanted.key);
}

static const struct op_event_row *lock_event_of(const struct op_session *session,
						const struct op_sample_row *row)
{
	const struct op_event_row *event = &session->events.items[row->event];

	return op_event_is_of_locks(event) && row->detail != OP_NONE ? event : NULL;
}

/* A run's holders are the last of its three events of locks. */
static u32 holders_after(const struct op_session *session, u32 event)
{
	for (u32 i = event; i < MIN(session->events.count, event + 3UL); i++) {
		if (session->events.items[i].sees & OP_SEES_HOLDERS)
			return i;
	}
	return OP_NONE;
}

/* Takes its part of *@part from a row that has @weight of *@whole, so that no rounding is lost. */
static u64 take_part(u64 weight, u64 *part, u64 *whole)
{
	u64 taken = *whole ? (u64)((unsigned __int128)weight * *part / *whole) : 0;

	*part -= taken;
	*whole -= weight;
	return taken;
}

/* Returns the weight of the row of holders that @row needs beside it. */
static u64 divide(struct pool *pool, const struct op_event_row *event, struct op_sample_row *row)
{
	if (event->sees & OP_SEES_SOME_WAITS)
		return row->weight;
	if (event->sees & OP_SEES_HOLDERS) {
		if (pool->has_too_many)
			row->weight = take_part(row->weight, &pool->waited, &pool->explained);
		return 0;
	}
	return pool->has_too_many ?
		0 :
		row->weight - take_part(row->weight, &pool->explained, &pool->waited);
}

static bool copy_times(struct op_session *session, size_t first, const u32 *copies)
{
	for (size_t i = 0, count = session->times.count; i < count; i++) {
		struct op_time_row time = session->times.items[i];

		time.sample = time.sample < first ? 0 : copies[time.sample - first];
		if (time.sample && !op_array_push(&session->times, time))
			return false;
	}
	return true;
}

bool op_old_locks_divide(struct op_session *session, size_t first)
{
	_cleanup_table_ struct op_table pools = OP_TABLE(struct pool);
	size_t end = session->samples.count;
	_cleanup_free_ u32 *copies = NULL;

	for (size_t i = first; i < end; i++) {
		const struct op_sample_row *row = &session->samples.items[i];
		const struct op_event_row *event = lock_event_of(session, row);
		struct pool *pool = event ? pool_of(session, &pools, row) : NULL;

		if (event && !pool)
			return false;
		if (event && (event->sees & OP_SEES_HOLDERS))
			pool->explained += row->weight;
		else if (event && !(event->sees & OP_SEES_SOME_WAITS))
			pool->waited += row->weight;
		if (event)
			pool->has_too_many = pool->explained > pool->waited;
	}
	if (!pools.count)
		return true;
	copies = calloc(end - first, sizeof(*copies));
	for (size_t i = first; copies && i < end; i++) {
		struct op_sample_row *row = &session->samples.items[i], copy = *row;
		const struct op_event_row *event = lock_event_of(session, row);
		struct op_detail_row detail;

		copy.weight = event ? divide(pool_of(session, &pools, row), event, row) : 0;
		copy.event = copy.weight ? holders_after(session, row->event) : OP_NONE;
		if (copy.event == OP_NONE)
			continue;
		detail = session->details.items[row->detail];
		copy.detail = (u32)session->details.count;
		copies[i - first] = (u32)session->samples.count;
		if (!op_array_push(&session->details, detail) ||
		    !op_array_push(&session->samples, copy))
			return false;
	}
	return copies && copy_times(session, first, copies);
}
