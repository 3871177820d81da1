// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>

#include "lib/base/text.h"
#include "lib/profile/lock_time.h"

/* A global with more contended locks of one type than this is taken for an array of them. */
#define MAX_LOCKS_IN_GLOBAL 4

/* Returns the lock of that name, which it adds if it is new, or NULL. */
static struct op_lock *lock_named(struct op_table *locks, const char *name, const char *type)
{
	struct op_lock wanted = { .key = { name, type } };

	return name ? op_table_get(locks, &wanted.key) : NULL;
}

static const char *array_name(struct op_profile *profile, const struct op_object_row *object)
{
	return op_strings_format(&profile->session.strings, "%.*s[]",
				 (int)strcspn(object->name, "+"), object->name);
}

/* Several sessions may each have the same lock, so their instances do not add up. */
static bool merge_objects(struct op_profile *profile, struct op_table *distinct,
			  struct op_table *arrays)
{
	op_array_for_each(object, &profile->session.objects) {
		u32 known = distinct->count;
		struct op_lock *lock = lock_named(distinct, object->name, object->kind),
			       *array = lock_named(arrays, array_name(profile, object),
						   object->kind);

		if (!lock || !array)
			return false;
		lock->instances = MAX(lock->instances, (u64)object->instances);
		array->instances += distinct->count > known;
	}
	return true;
}

static bool is_named(const char *wanted, const struct op_lock *lock)
{
	const char *name = lock->key.name;
	size_t length = strlen(wanted);

	if (!strcmp(wanted, lock->label) || fnmatch(wanted, name, 0) == 0)
		return true;
	return !strncmp(wanted, name, length) && strchr("([+", name[length]);
}

static bool find_locks(struct op_profile *profile)
{
	_cleanup_table_ struct op_table distinct = OP_TABLE(struct op_lock);
	_cleanup_table_ struct op_table arrays = OP_TABLE(struct op_lock);
	const char *wanted = profile->query->lock_name;
	struct op_locks *locks = &profile->locks;

	locks->all = OP_TABLE(struct op_lock);
	locks->of_object = calloc(profile->session.objects.count + 1, sizeof(u32));
	if (!locks->of_object || !merge_objects(profile, &distinct, &arrays))
		return false;
	op_array_for_each(object, &profile->session.objects) {
		const struct op_lock *from =
			lock_named(&arrays, array_name(profile, object), object->kind);
		struct op_lock *lock;

		if (from && from->instances <= MAX_LOCKS_IN_GLOBAL)
			from = lock_named(&distinct, object->name, object->kind);
		lock = from ? lock_named(&locks->all, from->key.name, from->key.type) : NULL;
		if (!lock)
			return false;
		lock->instances = from->instances;
		lock->label = op_strings_format(&profile->session.strings, "%s %s", lock->key.name,
						lock->key.type);
		if (!lock->label)
			return false;
		lock->is_asked_for = !wanted || is_named(wanted, lock);
		locks->of_object[object - profile->session.objects.items] =
			op_table_number(&locks->all, lock);
	}
	return true;
}

struct op_error *op_locks_classify(struct op_profile *profile)
{
	const struct op_query *query = profile->query;
	bool has_wanted = !query->lock_name || op_query_has(query, OP_REPORT_MAY_BE_EMPTY);

	op_array_for_each(event, &profile->session.events)
		profile->locks.is_recorded |= op_event_is_of_locks(event);
	if (query->of_locks && !profile->locks.is_recorded)
		return op_error_hint(
			op_error_new("%s has no locks", op_profile_last_run(profile)->path),
			"record with 'opcontrol --run --locks'");
	if (!find_locks(profile))
		return op_error_no_memory();
	for (u32 i = 0; i < profile->locks.all.count; i++)
		has_wanted |= ((struct op_lock *)op_table_at(&profile->locks.all, i))->is_asked_for;
	if (has_wanted)
		return NULL;
	return op_error_hint(op_error_new("nobody waited for a lock called '%s'", query->lock_name),
			     "'opreport --locks -t 0' lists the locks");
}

bool op_lock_is_asked_for(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_lock *lock = op_sample_lock(profile, sample);

	return lock && lock->is_asked_for;
}

/* A function that has held a lock. */
struct holder {
	struct {
		const struct op_lock *lock;
		u64 function;
	} key;
	u64 observations;
};

/* The events that a run's selected rows get, or OP_NONE. */
struct sides {
	u32 waiters;
	u32 holders;
};

static const struct op_detail_row *detail_of(const struct op_profile *profile,
					     const struct op_sample_row *row)
{
	return &profile->session.details.items[row->detail];
}

static bool has_holder(const struct op_profile *profile, const struct op_sample_row *row)
{
	return op_sample_is_of_holder(profile, row) && op_sample_weight(row) &&
		detail_of(profile, row)->cause_task != OP_NONE &&
		detail_of(profile, row)->cause_frame != OP_NONE;
}

static struct holder *holder_of(const struct op_profile *profile, struct op_table *holders,
				const struct op_sample_row *row)
{
	struct holder wanted = {
		.key = { op_sample_lock(profile, row),
			 op_frame_site(profile, detail_of(profile, row)->cause_frame)->function }
	};

	return op_table_get(holders, &wanted.key);
}

/* A waiter's own row has the unknown holder as its cause. Returns NULL if there is no such row. */
static const struct op_detail_row *find_unknown_holder(const struct op_profile *profile,
						       const op_sample_rows *rows)
{
	op_array_for_each(row, rows) {
		const struct op_detail_row *detail = detail_of(profile, row);

		if (detail->cause_task != OP_NONE && detail->cause_frame != OP_NONE &&
		    op_frame_is_unknown(profile, detail->cause_frame))
			return detail;
	}
	return NULL;
}

static bool add_waiter(struct op_profile *profile, struct op_sample_row row, u32 event)
{
	bool is_spin = profile->session.events.items[row.event].sees & OP_SEES_SOME_WAITS;

	row.event = event;
	row.flags = (row.flags & (OP_CONTEXT_MASK | OP_WAIT_UNFINISHED)) |
		(is_spin ? OP_LOCK_ROW_SPIN : 0) |
		(row.flags & OP_LOCK_WAIT_SAMPLED ? OP_LOCK_ROW_SHORT : 0);
	return event == OP_NONE || op_array_push(&profile->selection.samples, row);
}

static bool add_holder(struct op_profile *profile, struct op_sample_row row, u32 event,
		       const struct op_detail_row *holder)
{
	row.event = event;
	row.task = holder->cause_task;
	row.frame = holder->cause_frame;
	row.flags = holder->cause_flags & ~(OP_SAMPLE_IRQS_OFF | OP_SAMPLE_PACER);
	return event == OP_NONE || op_array_push(&profile->selection.samples, row);
}

static void find_sides(const struct op_profile *profile, struct sides *runs)
{
	memset(runs, 0xff, profile->session.runs.count * sizeof(*runs));
	for (u32 i = 0; i < profile->session.events.count; i++) {
		const struct op_event_row *event = &profile->session.events.items[i];

		if (!op_event_is_lock_side(event, profile->query->lock_sides))
			continue;
		if (event->sees & OP_SEES_HOLDERS)
			runs[event->run].holders = i;
		else
			runs[event->run].waiters = i;
	}
}

bool op_lock_time_select(struct op_profile *profile, const op_sample_rows *rows)
{
	_cleanup_free_ struct sides *runs = calloc(profile->session.runs.count + 1, sizeof(*runs));
	_cleanup_table_ struct op_table holders = OP_TABLE(struct holder);
	const struct op_detail_row *unknown = find_unknown_holder(profile, rows);
	bool whole = runs;

	op_array_for_each(row, rows) {
		struct holder *holder =
			has_holder(profile, row) ? holder_of(profile, &holders, row) : NULL;

		whole &= holder || !has_holder(profile, row);
		if (holder && !(detail_of(profile, row)->cause_flags & OP_HOLDER_REPEATED))
			holder->observations += row->count;
	}
	if (!whole)
		return false;
	find_sides(profile, runs);
	op_array_for_each(row, rows) {
		const struct sides *sides = &runs[op_sample_run(&profile->session, row)];
		const struct op_detail_row *holder = detail_of(profile, row);

		if (!op_sample_is_of_holder(profile, row))
			whole = whole && add_waiter(profile, *row, sides->waiters);
		if (!has_holder(profile, row))
			continue;
		if (unknown && (holder->cause_flags & OP_HOLDER_ESTIMATED) &&
		    holder_of(profile, &holders, row)->observations < OP_MIN_OBSERVATIONS)
			holder = unknown;
		whole = whole && add_holder(profile, *row, sides->holders, holder);
	}
	return whole;
}
