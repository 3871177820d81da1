/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a row of wall time says beyond any other sample: its state and its waker. */
#ifndef OP_PROFILE_WALL_SAMPLE_H
#define OP_PROFILE_WALL_SAMPLE_H

#include "lib/profile/profile.h"

/* The flags that these rows have in addition to the stored ones. */
#define OP_WALL_IN_WORKLOAD 0x100
/* The thread seems to wait only for something to do. */
#define OP_WALL_IDLE 0x200
#define OP_WALL_ESTIMATED 0x400
#define OP_WALL_UNFINISHED 0x800

/* Returns "COMMAND: FUNCTION" or "CONTEXT: FUNCTION" for a row's waker, or a word for its lack. */
const char *op_waker_text(struct op_profile *profile, const struct op_sample_row *sample);

/* Returns the command of a waker or, if it is an interrupt, its context in brackets. */
const char *op_waker_command(const struct op_profile *profile, const struct op_detail_row *detail);

/* Returns NULL for a running task. */
static inline const struct op_detail_row *op_sample_detail(const struct op_profile *profile,
							   const struct op_sample_row *sample)
{
	return sample->detail == OP_NONE ? NULL : &profile->session.details.items[sample->detail];
}

static inline enum op_state op_sample_state(const struct op_profile *profile,
					    const struct op_sample_row *sample)
{
	return sample->detail == OP_NONE ? OP_STATE_RUNNING :
					   op_sample_detail(profile, sample)->state;
}

#endif
