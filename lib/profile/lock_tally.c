// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/lock_tally.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/names.h"

/* A function that is known to take or release the locks of one name. */
struct user {
	struct {
		const char *name;
		u64 function;
	} key;
};

static bool find_users(const struct op_profile *profile, struct op_table *users)
{
	op_array_for_each(sample, &profile->selection.samples) {
		const struct op_lock *lock = op_sample_lock(profile, sample);
		struct user user = { { lock ? lock->key.name : NULL,
				       op_frame_site(profile, sample->frame)->function } };

		if (!(sample->flags & OP_HOLDER_SAMPLED) && !op_table_get(users, &user.key))
			return false;
	}
	return true;
}

/* A stack from the middle of a hold may go on far below the function that took the lock. */
static u32 function_of(const struct op_profile *profile, const struct op_table *users,
		       const struct op_sample_row *sample)
{
	struct user user = { .key.name = op_sample_lock(profile, sample)->key.name };

	op_for_each_frame(frame, profile, sample) {
		user.key.function = op_frame_site(profile, frame)->function;
		if (op_table_find(users, &user.key))
			return (u32)user.key.function;
	}
	return op_frame_site(profile, sample->frame)->function;
}

static void add_wait(struct op_lock_row *row, const struct op_sample_row *sample, u64 longest)
{
	int class = 63 - __builtin_clzll(longest | 1);

	if (sample->flags & OP_LOCK_ROW_SPIN) {
		row->spin_ns += op_sample_weight(sample);
		return;
	}
	row->unfinished_ns += sample->flags & OP_WAIT_UNFINISHED ? op_sample_weight(sample) : 0;
	row->count += sample->count;
	row->longest = MAX(row->longest, longest);
	row->has_sampled_waits |= !!(sample->flags & OP_LOCK_ROW_SHORT);
	row->spread[class].count += sample->count;
	row->spread[class].ns += op_sample_weight(sample);
}

static void add_evidence(struct op_lock_party *party, const struct op_sample_row *sample)
{
	u64 count = sample->flags & OP_HOLDER_REPEATED ? 0 : sample->count;

	party->observations += count;
	party->inferred_ns += sample->flags & OP_HOLDER_INFERRED ? op_sample_weight(sample) : 0;
	if (!(sample->flags & OP_HOLDER_ESTIMATED))
		return;
	party->estimated_ns += op_sample_weight(sample);
	party->moments += count;
}

static bool add(struct op_lock_tally *tally, const struct op_table *users,
		const struct op_sample_row *sample)
{
	struct op_profile *profile = tally->profile;
	const struct op_lock *lock = op_sample_lock(profile, sample);
	struct op_lock_party *party, wanted = {};
	u64 ns = op_sample_weight(sample);
	struct op_lock_row *row;

	if (!lock)
		return true;
	wanted.key.lock = op_table_number(&profile->locks.all, lock);
	wanted.key.is_holder = op_sample_is_of_holder(profile, sample);
	wanted.key.function = function_of(profile, users, sample);
	wanted.key.stack =
		tally->by_stack ? op_stack_number(profile, &tally->stacks, sample->frame) : 0;
	party = op_table_get(&tally->parties, &wanted.key);
	if (!party)
		return false;
	party->ns += ns;
	party->frame = sample->frame;
	row = &tally->rows.items[wanted.key.lock];
	row->lock = lock;
	if (!wanted.key.is_holder)
		add_wait(row, sample, profile->session.details.items[sample->detail].longest);
	else if (op_frame_is_unknown(profile, sample->frame))
		row->unknown_ns += ns;
	else if (op_function_image(profile, op_frame_function(profile, sample->frame))->row.kind ==
		 OP_IMAGE_UNKNOWN)
		row->free_ns += ns;
	else
		add_evidence(party, sample);
	return true;
}

/* The number of moments that meet a holder is Poisson's. This is the upper end of its interval. */
u64 op_lock_party_uncertainty(const struct op_lock_party *party)
{
	double moments = (double)MAX(party->moments, 1);

	return (u64)((double)party->estimated_ns * (2 * sqrt(moments) + 2) / moments);
}

static int compare_parties(const void *left, const void *right, void *context _unused_)
{
	const struct op_lock_party *a = *(struct op_lock_party *const *)left,
				   *b = *(struct op_lock_party *const *)right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a, b);
}

static int compare_rows(const void *left, const void *right, void *context _unused_)
{
	const struct op_lock_row *a = left, *b = right;

	return COMPARE(b->waiters.ns, a->waiters.ns)	  ?:
		COMPARE(b->lock != NULL, a->lock != NULL) ?:
							    COMPARE(a->lock, b->lock);
}

static bool finish(struct op_lock_tally *tally)
{
	for (u32 i = 0; i < tally->parties.count; i++) {
		struct op_lock_party *party = op_table_at(&tally->parties, i);
		struct op_lock_row *row = &tally->rows.items[party->key.lock];
		struct op_lock_side *side = party->key.is_holder ? &row->holders : &row->waiters;

		side->ns += party->ns;
		tally->ns += party->key.is_holder ? 0 : party->ns;
		if (!op_array_push(&side->parties, party))
			return false;
	}
	op_array_for_each(row, &tally->rows) {
		op_array_sort(&row->waiters.parties, compare_parties, NULL);
		op_array_sort(&row->holders.parties, compare_parties, NULL);
	}
	op_array_sort(&tally->rows, compare_rows, NULL);
	while (tally->rows.count && !tally->rows.items[tally->rows.count - 1].lock)
		tally->rows.count--;
	return true;
}

struct op_error *op_lock_tally_fill(struct op_lock_tally *tally)
{
	_cleanup_table_ struct op_table users = OP_TABLE(struct user);
	bool whole = op_array_extend(&tally->rows, tally->profile->locks.all.count) &&
		find_users(tally->profile, &users);

	tally->parties = OP_TABLE(struct op_lock_party);
	tally->stacks = OP_STACK_NUMBERS;
	op_array_for_each(sample, &tally->profile->selection.samples)
		whole = whole && add(tally, &users, sample);
	return whole && finish(tally) ? NULL : op_error_no_memory();
}

void op_lock_tally_deinit(struct op_lock_tally *tally)
{
	op_array_for_each(row, &tally->rows) {
		free(row->waiters.parties.items);
		free(row->holders.parties.items);
	}
	free(tally->rows.items);
	op_table_clear(&tally->parties);
	op_table_clear(&tally->stacks);
}
