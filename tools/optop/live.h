/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session of a running daemon, read again at each refresh. */
#ifndef OP_OPTOP_LIVE_H
#define OP_OPTOP_LIVE_H

#include "lib/driver/temporary_profile.h"
#include "lib/profile/tally.h"

struct op_live {
	/* What to show. These may change between refreshes. */
	unsigned int contexts; /* as in struct op_query; 0 for all but idle */
	u32 cpu; /* or OP_NONE */
	bool cumulative; /* since the session began, and not since the refresh before */

	struct op_profile profile;
	struct op_tally functions;
	struct op_tally calls;
	u64 samples; /* in the time that is shown, before the filters */
	bool has_cpus;

	struct op_query query;
	struct op_temporary_profile temporary;
	/* optop has started the temporary profile, and must end it. */
	bool is_ours;
	pid_t daemon;
	char *session_dir;
	struct op_table counts; /* each row's samples at the last refresh */
	u64 stored;
	s64 started; /* of the run at the last refresh */
	OP_ARRAY(u64)
	recent; /* for each of the session's rows, its growth since the refresh before */
};

/*
 * Joins the running profile, or starts a temporary one with @setup, and does the first refresh.
 * op_live_end() must follow in any case.
 */
struct op_error *op_live_begin(struct op_live *live, struct op_setup *setup);
/* Ends a temporary profile and removes its session. Frees all that @live holds. */
struct op_error *op_live_end(struct op_live *live);
/*
 * Has the daemon dump, loads the session again, and fills the tallies. Earlier pointers into the
 * profile and the tallies become stale.
 */
struct op_error *op_live_refresh(struct op_live *live);
/* Fills the tallies again after a change of what to show, without new samples. */
struct op_error *op_live_select(struct op_live *live);
/* Saves a copy of the session in ./oprofile_data. The caller frees *@path. */
struct op_error *op_live_save(struct op_live *live, char **path);

#endif
