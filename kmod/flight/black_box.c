// SPDX-License-Identifier: GPL-2.0-or-later
#include "kmod/flight/black_box.h"
#include "kmod/unwind/unwind.h"

struct op_black_box __percpu *op_black_boxes __read_mostly;

int op_black_boxes_init(void)
{
	op_black_boxes = alloc_percpu(struct op_black_box);
	return op_black_boxes ? 0 : -ENOMEM;
}

void op_black_boxes_deinit(void)
{
	free_percpu(op_black_boxes);
	op_black_boxes = NULL;
}

/* The tick has no sample if the ring is full, as it soon is on a machine that hangs. */
static void take_glimpse(struct op_sample_record *glimpse, const struct op_tick *tick, u64 now)
{
	*glimpse =
		(struct op_sample_record){ .flags = tick->flags, .time = now, .tid = current->pid };
	memcpy(glimpse->comm, current->comm, sizeof(glimpse->comm));
	if (tick->sample) {
		glimpse->nr_kernel = min_t(u8, tick->sample->nr_kernel, OP_GLIMPSE_FRAMES);
		memcpy(glimpse->frames, tick->sample->frames, glimpse->nr_kernel * sizeof(u64));
	} else if (!user_mode(tick->regs)) {
		op_unwind_kernel(glimpse, tick->regs, OP_GLIMPSE_FRAMES);
	}
}

void op_black_box_add(const struct op_tick *tick, u64 now)
{
	struct op_black_box *box = this_cpu_ptr(op_black_boxes);

	box->next_time = now + OP_GLIMPSE_GAP_NS;
	if ((tick->flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE)
		take_glimpse(&box->glimpses[box->count++ % OP_GLIMPSES].sample, tick, now);
}
