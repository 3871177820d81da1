/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The selected memory, added up by cache and kernel stack, or by axes. */
#ifndef OP_PROFILE_MEMORY_TALLY_H
#define OP_PROFILE_MEMORY_TALLY_H

#include "lib/profile/memory.h"
#include "lib/profile/tally.h"

/* Growth is judged in so many equal parts of the time. */
#define OP_GROWTH_PARTS 4

struct op_memory_row {
	struct {
		struct op_key axes;
		u32 group; /* enum op_memory_group */
		u32 stack; /* equal for rows whose functions are the same, as far as they count */
	} key;
	u32 frame; /* one of those in the row; of it and its callers, @depth count */
	u32 depth;
	enum op_memory_kind kind; /* of that one */
	struct op_bytes_estimate live;
	struct op_bytes_estimate allocated;
	/* What each part of the time has added to the bytes in use, and the noise of that. */
	double change[OP_GROWTH_PARTS];
	double variance[OP_GROWTH_PARTS];
	bool keeps_growing;
};

struct op_memory_tally {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	unsigned int axes;
	unsigned int max_depth; /* how many of the kernel's functions tell rows apart; may be 0 */

	OP_ARRAY(struct op_memory_row *) rows; /* by group and time, and then the largest first */
	struct op_memory_row totals[OP_NR_MEMORY_GROUPS];
	struct op_table table;
};

/* Deinit must follow in any case. */
struct op_error *op_memory_tally_fill(struct op_memory_tally *tally);
void op_memory_tally_deinit(struct op_memory_tally *tally);

#endif
