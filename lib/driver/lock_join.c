// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A wait is met at some moments, by ticks and by points, and each of those asks who held the lock
 * then. A wait that was kept only for being met is nothing but those moments.
 *
 * A whole wait has its own length. The holds that were kept whole take their part of it exactly.
 * The rest goes to the moments that lie in it, also to those that find nobody.
 */
#include "lib/driver/lock_join.h"

/* A wait that is still under way may need any hold before the horizon. This many are kept. */
#define MAX_OLD_HOLDS 65536
/* As many records are kept of waits that have not ended, or whose end was lost. */
#define MAX_OLD_WAITERS 65536
/* These bound the work for a wait, which would otherwise grow with the number of CPUs. */
#define MAX_EXACT_HOLDS 64
#define MAX_MOMENTS 64
/* Readers overlap. So many of the next releases are asked whether their hold had begun at a moment.
 */
#define MAX_OVERLAP 8

struct moment {
	u64 time;
	u64 weight;
	bool was_free;
};

struct stretch {
	u64 from;
	u64 to;
};

struct division {
	struct op_lock_join *join;
	const struct op_lock_item *waiter;
	struct op_lock_item *holds; /* the lock's, from the first that ended in the wait */
	size_t nr_holds;
	u64 key;
	struct stretch
		exact[2 * MAX_EXACT_HOLDS + 1]; /* what the whole holds and their pauses cover */
	size_t nr_exact;
	struct moment moments[MAX_MOMENTS];
	size_t nr_moments;
	struct op_lock_share shares[MAX_EXACT_HOLDS + MAX_MOMENTS + 2];
	size_t nr_shares;
	u64 free_ns;
};

bool op_lock_join_add(struct op_lock_join *join, struct op_lock_item item)
{
	if (op_array_push(item.record.event == OP_LOCK_HOLD ? &join->holds : &join->waits, item))
		return true;
	free(item.sample);
	return false;
}

static void drop_first(op_lock_items *items, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		free(items->items[i].sample);
	items->count -= count;
	memmove(items->items, items->items + count, items->count * sizeof(*items->items));
}

void op_lock_join_deinit(struct op_lock_join *join)
{
	drop_first(&join->waits, join->waits.count);
	drop_first(&join->holds, join->holds.count);
	op_array_clear(&join->waits);
	op_array_clear(&join->holds);
}

static int compare_times(const void *left, const void *right, void *context _unused_)
{
	const struct op_lock_item *a = left, *b = right;

	return COMPARE(a->record.time, b->record.time);
}

static int compare_holds(const void *left, const void *right, void *context)
{
	const struct op_lock_item *a = left, *b = right;

	return COMPARE(a->record.lock, b->record.lock) ?: compare_times(a, b, context);
}

static int compare_waits(const struct op_lock_record *a, const struct op_lock_record *b)
{
	return COMPARE(a->lock, b->lock)    ?:
		COMPARE(a->began, b->began) ?:
					      COMPARE(a->waiter, b->waiter);
}

/* The records of one wait come together, and its end comes last. */
static int compare_waiters(const void *left, const void *right, void *context)
{
	const struct op_lock_item *a = left, *b = right;

	return compare_waits(&a->record, &b->record)	  ?:
		COMPARE(a->record.event, b->record.event) ?:
							    compare_times(a, b, context);
}

/* Returns the index of the first hold of @lock that ended from @time on, or of where that would be.
 */
static size_t first_hold(const struct op_lock_item *holds, size_t count, u64 lock, u64 time)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct op_lock_record *hold = &holds[middle].record;

		if ((COMPARE(hold->lock, lock) ?: COMPARE(hold->time, time)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void begin_division(struct division *division, struct op_lock_join *join,
			   const struct op_lock_item *waiter, u64 from)
{
	op_lock_items *holds = &join->holds;
	u64 lock = op_lock_key(waiter->record.lock, waiter->record.type);
	size_t first = first_hold(holds->items, holds->count, lock, from);

	division->join = join;
	division->waiter = waiter;
	division->key = lock;
	division->nr_holds =
		lock ? first_hold(holds->items, holds->count, lock, UINT64_MAX) - first : 0;
	division->holds = division->nr_holds ? &holds->items[first] : NULL;
	division->nr_exact = division->nr_moments = division->nr_shares = division->free_ns = 0;
}

/*
 * Returns whether no such waiter had met @hold in this slot before. Waits come roughly in order.
 * Readers have rows of their own in reports.
 */
static bool see(struct op_lock_item *hold, enum op_lock_type type, u64 time)
{
	struct op_lock_sightings *seen = &hold->seen[op_lock_is_read(type)];
	u64 slot = (time >> OP_LOCK_SLOT_BITS) + 1;
	bool is_new = slot < seen->first || slot > seen->last;

	seen->first = seen->first ? MIN(seen->first, slot) : slot;
	seen->last = MAX(seen->last, slot);
	return is_new;
}

/* A lock that is just being handed to a waiter looks held, and the next release is then its own. */
static bool is_own(const struct op_sample_record *waiter, const struct op_sample_record *holder)
{
	enum op_context context = waiter->flags & OP_CONTEXT_MASK;

	if ((holder->flags & OP_CONTEXT_MASK) != context)
		return false;
	return context == OP_CONTEXT_TASK ? waiter->tid == holder->tid : waiter->cpu == holder->cpu;
}

static void add_share(struct division *division, struct op_lock_item *hold, u64 ns,
		      const struct moment *moment)
{
	if (!ns)
		return;
	if (is_own(division->waiter->sample, hold->sample)) {
		division->free_ns += ns;
		return;
	}
	division->shares[division->nr_shares++] =
		(struct op_lock_share){ .holder = hold,
					.is_estimated = moment,
					.is_repeated =
						!see(hold, division->waiter->record.type,
						     moment ? moment->time : hold->record.time),
					.ns = ns };
}

static size_t first_to_end_from(const struct division *division, u64 time)
{
	return first_hold(division->holds, division->nr_holds, division->key, time);
}

/*
 * Returns who held the lock at @time, or NULL. Of several readers, it is the last to let go, who
 * kept a writer out for longest. Without a holder, @was_free says whether it is known that there
 * was none.
 */
static struct op_lock_item *hold_at(const struct division *division, u64 time, bool *was_free)
{
	size_t first = first_to_end_from(division, time);

	*was_free = false;
	for (size_t i = MIN(first + MAX_OVERLAP, division->nr_holds); i-- > first;) {
		const struct op_lock_record *hold = &division->holds[i].record;

		if (hold->began <= time)
			return &division->holds[i];
		*was_free |= hold->free_since && hold->free_since <= time;
	}
	return NULL;
}

/* Returns the length of the stretch, which is 0 if its ends are the wrong way round. */
static u64 cover(struct division *division, u64 from, u64 to)
{
	if (from >= to)
		return 0;
	division->exact[division->nr_exact++] = (struct stretch){ from, to };
	return to - from;
}

/*
 * Returns how much of the wait from @from to @to the whole holds and their pauses cover. It goes
 * back in time, so that here too the last reader comes first.
 */
static u64 add_exact_shares(struct division *division, u64 from, u64 to)
{
	/* Holds that were under way at the end count too. The waiter may have given up. */
	size_t count = MIN(first_to_end_from(division, to + 1) + MAX_OVERLAP, division->nr_holds);
	u64 held = 0, unheld = 0, free_since = to;

	for (size_t i = MIN(count, MAX_EXACT_HOLDS); i--;) {
		const struct op_lock_record *hold = &division->holds[i].record;
		u64 start = MIN(MAX(hold->began, from), to), end = MIN(hold->time, to), ns;

		if (!(hold->flags & OP_LOCK_WHOLE))
			continue;
		unheld += cover(division, MAX(free_since, end), to);
		ns = cover(division, start, end);
		add_share(division, &division->holds[i], ns, NULL);
		held += ns;
		to = MIN(start, end);
		free_since = MAX(MIN(free_since, hold->free_since ?: to), from);
	}
	unheld += cover(division, free_since, to);
	division->free_ns += unheld;
	return held + unheld;
}

static bool is_covered(const struct division *division, u64 time)
{
	for (size_t i = 0; i < division->nr_exact; i++) {
		if (division->exact[i].from <= time && time <= division->exact[i].to)
			return true;
	}
	return false;
}

/* Of too many moments, every so many stand for the others. */
static void find_moments(struct division *division, const struct op_lock_item *waiters,
			 const struct op_lock_record *end)
{
	u64 first = op_lock_next_point(end->points_since), ticks = 0, points = 0, step;

	while (&waiters[ticks].record != end && (waiters[ticks].record.flags & OP_LOCK_TICK) &&
	       waiters[ticks].record.tick_ns)
		ticks++;
	if (end->points_since && end->points_since < end->time)
		points = op_lock_next_point(end->time) - first;
	step = (ticks + points + MAX_MOMENTS - 1) / MAX_MOMENTS;
	for (u64 i = step / 2; i < ticks + points; i += step) {
		const struct op_lock_record *tick = i < ticks ? &waiters[i].record : NULL;

		division->moments[division->nr_moments++] = tick ?
			(struct moment){ tick->time, tick->tick_ns * step,
					 tick->flags & OP_LOCK_FREE } :
			(struct moment){ op_lock_point(first + i - ticks),
					 step << OP_LOCK_SLOT_BITS, false };
	}
}

static u64 weight_of_moments(const struct division *division)
{
	u64 sum = 0;

	for (size_t i = 0; i < division->nr_moments; i++)
		sum += division->moments[i].weight;
	return sum;
}

/* Leaves the moments before @end that no exact share has accounted for. */
static void drop_known_moments(struct division *division, u64 end)
{
	size_t kept = 0;

	for (size_t i = 0; i < division->nr_moments; i++) {
		u64 time = division->moments[i].time;

		if (time <= end && !is_covered(division, time))
			division->moments[kept++] = division->moments[i];
	}
	division->nr_moments = kept;
}

/* Divides @ns among the moments. The lock is known to have been free after @free_since. */
static void add_estimated_shares(struct division *division, u64 ns, u64 free_since)
{
	u64 weight = weight_of_moments(division);

	for (size_t i = 0; weight && i < division->nr_moments; i++) {
		const struct moment *moment = &division->moments[i];
		bool was_free;
		struct op_lock_item *hold = hold_at(division, moment->time, &was_free);
		u64 part = (u64)((unsigned __int128)ns * moment->weight / weight);

		ns -= part;
		weight -= moment->weight;
		if (moment->was_free || moment->time > free_since || (!hold && was_free))
			division->free_ns += part;
		else if (hold)
			add_share(division, hold, part, moment);
	}
}

static struct op_error *hand_on(struct division *division, const struct op_joined_wait *wait)
{
	u64 unknown = wait->ns - division->free_ns;

	for (size_t i = 0; i < division->nr_shares; i++)
		unknown -= division->shares[i].ns;
	if (division->free_ns)
		division->shares[division->nr_shares++] =
			(struct op_lock_share){ .was_free = true, .ns = division->free_ns };
	if (unknown)
		division->shares[division->nr_shares++] = (struct op_lock_share){ .ns = unknown };
	return wait->ns ? division->join->take(division->join->context, wait, division->shares,
					       division->nr_shares) :
			  NULL;
}

/* @first is the first record of the wait, and @last its end. */
static struct op_error *settle_wait(struct op_lock_join *join, const struct op_lock_item *first,
				    const struct op_lock_item *last)
{
	const struct op_lock_record *end = &last->record;
	struct op_joined_wait wait = { first, end, end->time - end->began };
	u64 held_until =
		end->free_since ? MIN(MAX(end->free_since, end->began), end->time) : end->time;
	struct division division;
	u64 rest;

	/* The record with its stack has been lost, and counted. */
	if (!first->sample || end->time <= end->began)
		return NULL;
	begin_division(&division, join, first, end->began);
	find_moments(&division, first, end);
	if (end->flags & OP_LOCK_WHOLE) {
		division.free_ns = end->time - held_until;
		rest = held_until - end->began -
			add_exact_shares(&division, end->began, held_until);
		drop_known_moments(&division, held_until);
	} else {
		rest = wait.ns = weight_of_moments(&division);
	}
	add_estimated_shares(&division, rest, held_until);
	return hand_on(&division, &wait);
}

static struct op_error *settle_tick(struct op_lock_join *join, const struct op_lock_item *tick)
{
	const struct op_lock_record *record = &tick->record;
	struct op_joined_wait wait = { tick, NULL, record->tick_ns };
	struct division division;

	begin_division(&division, join, tick, record->time);
	division.moments[division.nr_moments++] =
		(struct moment){ record->time, record->tick_ns, record->flags & OP_LOCK_FREE };
	add_estimated_shares(&division, wait.ns, UINT64_MAX);
	return hand_on(&division, &wait);
}

/* Returns how many records from @first on belong together. A tick without a start is alone. */
static size_t length_of_group(const op_lock_items *waits, const struct op_lock_item *first)
{
	const struct op_lock_item *last = first;

	while (first->record.began && last->record.event != OP_LOCK_WAIT &&
	       last + 1 < waits->items + waits->count &&
	       !compare_waits(&first->record, &last[1].record))
		last++;
	return last + 1 - first;
}

static void forget_oldest(op_lock_items *items, size_t limit, u64 horizon)
{
	size_t old = 0;

	op_array_for_each(item, items)
		old += item->record.time < horizon;
	if (old <= limit && horizon != UINT64_MAX)
		return;
	op_array_sort(items, compare_times, NULL);
	drop_first(items, horizon == UINT64_MAX ? items->count : old - limit * 3 / 4);
}

struct op_error *op_lock_join_settle(struct op_lock_join *join, u64 horizon)
{
	op_lock_items *waits = &join->waits;
	struct op_error *err = NULL;
	size_t kept = 0;

	op_array_sort(&join->holds, compare_holds, NULL);
	op_array_sort(waits, compare_waiters, NULL);
	for (size_t at = 0, count; at < waits->count; at += count) {
		struct op_lock_item *first = &waits->items[at], *last;
		bool has_ended;

		count = length_of_group(waits, first);
		last = first + count - 1;
		has_ended = last->record.event == OP_LOCK_WAIT;
		if (err || last->record.time >= horizon || (!has_ended && first->record.began)) {
			memmove(&waits->items[kept], first, count * sizeof(*first));
			kept += count;
			continue;
		}
		err = has_ended ? settle_wait(join, first, last) : settle_tick(join, first);
		for (; first <= last; first++)
			free(first->sample);
	}
	waits->count = kept;
	forget_oldest(waits, MAX_OLD_WAITERS, horizon);
	forget_oldest(&join->holds, MAX_OLD_HOLDS, horizon);
	return err;
}
