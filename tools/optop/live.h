/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session of a running daemon, read again at each refresh. */
#ifndef OP_OPTOP_LIVE_H
#define OP_OPTOP_LIVE_H

#include "lib/driver/loan.h"
#include "lib/profile/tally.h"

struct op_live {
	/* What to show. These may change between refreshes. */
	unsigned int contexts; /* as in struct op_query; 0 for all but idle */
	u32 cpu; /* or OP_NONE */
	bool cumulative; /* since the session began, and not since the refresh before */

	struct op_profile profile;
	struct op_tally functions;
	struct op_tally calls;
	u64 samples; /* in that time, shown or not */
	bool has_cpus;

	struct op_query query;
	struct op_loan loan;
	bool borrowed;
	pid_t daemon;
	char *session_dir;
	struct op_table counts; /* of each row of samples, at the last refresh */
	u64 stored;
	op_sample_rows all; /* their counts are those of the session */
	OP_ARRAY(u64) recent;
};

/* Starts a profile with @setup if none runs. End must follow in any case. */
struct op_error *op_live_begin(struct op_live *live, struct op_setup *setup);
struct op_error *op_live_end(struct op_live *live);
struct op_error *op_live_refresh(struct op_live *live);
/* Follows a change of what to show, without new samples. */
struct op_error *op_live_select(struct op_live *live);
/* Copies the session to ./oprofile_data. *@path is allocated. */
struct op_error *op_live_save(struct op_live *live, char **path);

#endif
