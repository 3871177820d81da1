// SPDX-License-Identifier: GPL-2.0-or-later
/* Who is blamed for a wait, from made-up records. A holder is known by its thread ID. */
#include <criterion/criterion.h>

#include "lib/driver/lock_join.h"

#define LOCK 0x1000
#define OTHER_LOCK 0x2000
#define MS NSEC_PER_MSEC
#define US 1000ULL

enum {
	UNKNOWN,
	FREE,
	BRIEF,
	LONG,
	FIRST_WAITER
};

static struct op_lock_join join;
static u64 waited, blamed[FIRST_WAITER], observations[FIRST_WAITER];

static struct op_error *note(void *context _unused_, const struct op_joined_wait *wait,
			     const struct op_lock_share *shares, size_t count)
{
	u64 sum = 0;

	for (const struct op_lock_share *share = shares; share < shares + count; share++) {
		u32 holder = share->holder ? share->holder->sample->tid : share->was_free;

		cr_assert_lt(holder, FIRST_WAITER);
		blamed[holder] += share->ns;
		observations[holder] += !share->is_repeated;
		sum += share->ns;
	}
	cr_assert_eq(sum, wait->ns);
	waited += wait->ns;
	return NULL;
}

static void begin(void)
{
	join = (struct op_lock_join){ .take = note };
}

static void end(void)
{
	op_lock_join_deinit(&join);
}

TestSuite(lock_join, .init = begin, .fini = end);

static void add(u32 thread, struct op_lock_record record)
{
	struct op_sample_record *sample = calloc(1, sizeof(*sample));

	cr_assert_not_null(sample);
	sample->tid = thread;
	record.lock = record.lock ?: LOCK;
	record.waiter = record.began && record.event != OP_LOCK_HOLD ? thread : 0;
	cr_assert(op_lock_join_add(&join, (struct op_lock_item){ record, .sample = sample }));
}

static void add_wait(u32 thread, u64 from, u64 to, u8 flags)
{
	add(thread,
	    (struct op_lock_record){ .event = OP_LOCK_WAIT,
				     .type = OP_LOCK_MUTEX,
				     .flags = flags,
				     .time = to,
				     .began = from,
				     .points_since = from });
}

static void add_hold(u32 thread, u64 free_since, u64 from, u64 to, u8 flags)
{
	add(thread,
	    (struct op_lock_record){ .event = OP_LOCK_HOLD,
				     .flags = flags,
				     .time = to,
				     .began = from,
				     .free_since = free_since });
}

/* @began is 0 for a wait that no tracepoint shows. */
static void add_tick(u32 thread, u64 began, u64 time, u8 flags)
{
	add(thread,
	    (struct op_lock_record){ .event = OP_LOCK_WAITER,
				     .type = OP_LOCK_SPINLOCK,
				     .flags = OP_LOCK_TICK | flags,
				     .time = time,
				     .began = began,
				     .tick_ns = MS });
}

static void settle(void)
{
	cr_assert_null(op_lock_join_settle(&join, UINT64_MAX));
}

static void expect(u64 unknown, u64 free_ns, u64 brief, u64 long_ns)
{
	settle();
	cr_assert_arr_eq(blamed, ((u64[]){ unknown, free_ns, brief, long_ns }), sizeof(blamed));
}

Test(lock_join, whole_holds_get_their_own_times_and_no_more)
{
	add_hold(BRIEF, 0, 1 * MS, 11 * MS, OP_LOCK_WHOLE);
	add_hold(LONG, 11 * MS, 12 * MS, 17 * MS, OP_LOCK_WHOLE);
	add(BRIEF,
	    (struct op_lock_record){ .event = OP_LOCK_HOLD,
				     .flags = OP_LOCK_WHOLE,
				     .lock = OTHER_LOCK,
				     .time = 19 * MS,
				     .began = 1 });
	add_wait(FIRST_WAITER, 10 * MS, 20 * MS, OP_LOCK_WHOLE);
	expect(3 * MS, 1 * MS, 1 * MS, 5 * MS);
}

Test(lock_join, a_tick_blames_only_a_hold_that_is_proved_at_its_time)
{
	add_tick(FIRST_WAITER, 0, 10 * MS, 0);
	add_hold(BRIEF, 0, 11 * MS, 12 * MS, 0);
	add_tick(FIRST_WAITER, 0, 20 * MS, 0);
	add_tick(FIRST_WAITER + 1, 0, 20 * MS, 0);
	add_tick(FIRST_WAITER, 0, 21 * MS, OP_LOCK_FREE);
	add_hold(LONG, 0, 20 * MS, 22 * MS, 0);
	expect(1 * MS, 1 * MS, 0, 2 * MS);
	cr_assert_eq(observations[LONG], 1);
}

Test(lock_join, a_waiter_is_not_blamed_for_its_own_wait)
{
	add_tick(FIRST_WAITER, 0, 10 * MS, 0);
	add_hold(FIRST_WAITER, 0, 10 * MS, 11 * MS, 0);
	expect(0, 1 * MS, 0, 0);
}

Test(lock_join, a_wait_stays_until_its_end_has_come)
{
	add_tick(FIRST_WAITER, 9 * MS, 10 * MS, 0);
	add_hold(LONG, 0, 10 * MS, 10 * MS + 1, 0);
	cr_assert_null(op_lock_join_settle(&join, 100 * MS));
	cr_assert_eq(waited, 0);
	add(FIRST_WAITER,
	    (struct op_lock_record){ .event = OP_LOCK_WAIT,
				     .flags = OP_LOCK_WHOLE,
				     .time = 200 * MS,
				     .began = 9 * MS });
	settle();
	cr_assert_eq(waited, 191 * MS);
}

/*
 * The lock goes round: 1 part with BRIEF, 6 with LONG and 3 with nobody. All wait all the time, in
 * waits of random lengths. Only what the module would keep is added.
 */
static void play(u32 waiters, u64 longest_wait, u64 part, u64 length)
{
	unsigned int seed = 1;

	for (u64 at = MS; at < MS + length; at += 10 * part) {
		if (op_lock_covers_point(at, at + 4 * part))
			add_hold(BRIEF, at, at + 3 * part, at + 4 * part, 0);
		if (6 * part >= OP_LONG_WAIT_NS ||
		    op_lock_covers_point(at + 4 * part, at + 10 * part))
			add_hold(LONG, 0, at + 4 * part, at + 10 * part,
				 6 * part >= OP_LONG_WAIT_NS ? OP_LOCK_WHOLE : 0);
	}
	for (u32 thread = FIRST_WAITER; thread < FIRST_WAITER + waiters; thread++) {
		for (u64 from = MS, to; from < MS + length; from = to) {
			to = MIN(from + US + rand_r(&seed) % longest_wait, MS + length);
			if (to - from >= OP_LONG_WAIT_NS)
				add_wait(thread, from, to, OP_LOCK_WHOLE);
			else if (op_lock_covers_point(from, to))
				add_wait(thread, from, to, 0);
		}
	}
	settle();
	cr_assert_float_eq((double)waited / (double)(waiters * length), 1, 0.03);
	cr_assert_float_eq((double)blamed[BRIEF] / (double)waited, 0.1, 0.03);
	cr_assert_float_eq((double)blamed[LONG] / (double)waited, 0.6, 0.04);
	cr_assert_float_eq((double)blamed[FREE] / (double)waited, 0.3, 0.04);
}

Test(lock_join, short_waits_and_holds_come_to_their_truth)
{
	play(2, 100 * US, 3 * US, 4000 * MS);
}

Test(lock_join, so_do_long_holds_among_sampled_ones)
{
	play(2, 20 * MS, 200 * US, 4000 * MS);
}

Test(lock_join, so_do_the_waits_of_256_cpus_which_are_not_256_times_the_evidence)
{
	play(256, 4 * MS, 3 * US, 1000 * MS);
	cr_assert_leq(observations[LONG], 1000);
}
