/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells the scheduler's functions from the code that waits or wakes. Reports go by this, and the
 * writer stores its answers for the view "waits".
 */
#ifndef OP_LIBDB_SCHEDULER_H
#define OP_LIBDB_SCHEDULER_H

#include "libdb/session.h"

struct op_frame_facts {
	u32 caller;
	const struct op_image_row *image;
	const char *name; /* or NULL */
	u32 function; /* with a name: an index into the roles */
};

/* Any stacks: a session's or a profile's. */
struct op_stacks {
	struct op_frame_facts (*describe)(const void *context, u32 frame);
	const void *context;
	u8 *roles; /* a zeroed byte for each function at first */
};

/* Each goes outwards from the innermost @frame of a sleeper's or a waker's stack. */
u32 op_frame_that_waits(const struct op_stacks *stacks, u32 frame);
u32 op_frame_that_wakes(const struct op_stacks *stacks, u32 frame);
/* Returns the true flags of a waker, from those that were recorded and its frame that wakes. */
u32 op_flags_of_waker(const struct op_stacks *stacks, u32 frame, u32 flags);
bool op_frame_enters_interrupt(const struct op_stacks *stacks, u32 frame);

#endif
