// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/names.h"
#include "lib/profile/wait_tally.h"
#include "lib/profile/wall_sample.h"

static u32 place_of(struct op_wait_tally *tally, u32 frame)
{
	if (tally->by_stack || frame == OP_NONE)
		return op_stack_number(tally->profile, &tally->stacks, frame);
	return op_frame_site(tally->profile, frame)->function;
}

static bool add(struct op_wait_tally *tally, const struct op_sample_row *sample, bool is_idle)
{
	const struct op_detail_row *detail = op_sample_detail(tally->profile, sample);
	struct op_wait_row *row,
		wanted = { .key = {
				   .command = tally->profile->session.tasks.items[sample->task]
						      .command,
				   .waker = op_waker_text(tally->profile, sample),
				   .place = place_of(tally, sample->frame),
				   .waker_place = detail && tally->by_stack ?
					   place_of(tally, detail->cause_frame) :
					   OP_NONE,
				   .state = op_sample_state(tally->profile, sample),
				   .is_idle = is_idle,
			   } };

	row = op_table_get(&tally->table, &wanted.key);
	if (!row)
		return false;
	row->ns += op_sample_weight(sample);
	row->count += sample->count;
	row->longest = MAX(row->longest, detail ? detail->longest : 0);
	row->is_estimated |= !!(sample->flags & OP_WALL_ESTIMATED);
	row->awaits_child = row->key.state == OP_STATE_ASLEEP &&
		op_function_is_called(op_frame_function(tally->profile, sample->frame), "do_wait");
	if (!row->heaviest || op_sample_weight(sample) > op_sample_weight(row->heaviest))
		row->heaviest = sample;
	tally->busy_ns += is_idle ? 0 : op_sample_weight(sample);
	return true;
}

static void begin(struct op_wait_tally *tally)
{
	tally->table = OP_TABLE(struct op_wait_row);
	tally->stacks = OP_STACK_NUMBERS;
}

static int compare_rows(const void *left, const void *right, void *context _unused_)
{
	const struct op_wait_row *a = *(struct op_wait_row *const *)left,
				 *b = *(struct op_wait_row *const *)right;

	return COMPARE(a->key.is_idle, b->key.is_idle)	  ?:
		COMPARE(a->awaits_child, b->awaits_child) ?:
		COMPARE(b->ns, a->ns)			  ?:
							    COMPARE(a, b);
}

static struct op_error *finish(struct op_wait_tally *tally, bool whole)
{
	for (u32 i = 0; whole && i < tally->table.count; i++)
		whole = op_array_push(&tally->rows, op_table_at(&tally->table, i));
	op_array_sort(&tally->rows, compare_rows, NULL);
	return whole ? NULL : op_error_no_memory();
}

struct op_error *op_wait_tally_fill(struct op_wait_tally *tally)
{
	bool whole = true;

	begin(tally);
	op_array_for_each(sample, &tally->profile->selection.samples)
		whole = whole && add(tally, sample, sample->flags & OP_WALL_IDLE);
	return finish(tally, whole);
}

/* Returns OP_NONE unless a task ends the wait. */
static u32 waking_thread(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_detail_row *detail = op_sample_detail(profile, sample);

	if (!detail || detail->cause_task == OP_NONE ||
	    (detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
		return OP_NONE;
	return profile->session.tasks.items[detail->cause_task].tid;
}

/* A kernel thread that waits for work holds nobody up. */
static bool is_idle_kernel_thread(const struct op_profile *profile,
				  const struct op_sample_row *sample)
{
	return (sample->flags & OP_WALL_IDLE) &&
		profile->session.tasks.items[sample->task].application == OP_NONE;
}

struct op_error *op_wait_tally_follow(struct op_wait_tally *tally, const struct op_wait_row *row)
{
	const struct op_profile *profile = tally->profile;
	const struct op_task_row *tasks = profile->session.tasks.items;
	u32 waker = waking_thread(profile, row->heaviest), sleeper = tasks[row->heaviest->task].tid;
	bool whole = true;

	begin(tally);
	op_array_for_each(sample, &profile->wall.samples) {
		if (tasks[sample->task].tid == waker && waker != OP_NONE &&
		    op_sample_state(profile, sample) != OP_STATE_RUNNING &&
		    !(sample->flags & OP_WALL_UNFINISHED) &&
		    !is_idle_kernel_thread(profile, sample) &&
		    waking_thread(profile, sample) != sleeper)
			whole = whole && add(tally, sample, false);
	}
	return finish(tally, whole);
}

void op_wait_tally_deinit(struct op_wait_tally *tally)
{
	op_table_clear(&tally->table);
	op_table_clear(&tally->stacks);
	free(tally->rows.items);
}
