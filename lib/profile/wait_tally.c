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

static bool add(struct op_wait_tally *tally, const struct op_sample_row *sample)
{
	bool is_idle = sample->flags & OP_WALL_IDLE;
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
	return op_array_push(&row->samples,
			     (u32)(sample - tally->profile->selection.samples.items));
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

struct op_error *op_wait_tally_fill(struct op_wait_tally *tally)
{
	bool whole = true;

	tally->table = OP_TABLE(struct op_wait_row);
	tally->stacks = OP_STACK_NUMBERS;
	op_array_for_each(sample, &tally->profile->selection.samples)
		whole = whole && add(tally, sample);
	for (u32 i = 0; whole && i < tally->table.count; i++)
		whole = op_array_push(&tally->rows, op_table_at(&tally->table, i));
	op_array_sort(&tally->rows, compare_rows, NULL);
	return whole ? NULL : op_error_no_memory();
}

void op_wait_tally_deinit(struct op_wait_tally *tally)
{
	for (u32 i = 0; i < tally->table.count; i++)
		free(((struct op_wait_row *)op_table_at(&tally->table, i))->samples.items);
	op_table_clear(&tally->table);
	op_table_clear(&tally->stacks);
	free(tally->rows.items);
}
