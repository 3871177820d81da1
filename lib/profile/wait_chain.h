/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Why some waits took so long: what their wakers did during those very waits. If that was to sleep,
 * the same is asked of that part of the sleep, and so on. Each step takes the biggest answer.
 */
#ifndef OP_PROFILE_WAIT_CHAIN_H
#define OP_PROFILE_WAIT_CHAIN_H

#include "lib/profile/timeline.h"

#define OP_MAX_LINKS 16

struct op_wait_link {
	const char *command; /* or the context of an interrupt, in brackets */
	enum op_state state;
	bool is_interrupt;
	u32 frame; /* or OP_NONE */
	u64 ns; /* of the first waits */
	const char *requester; /* of the deferred work that the task was doing, or NULL */
};

struct op_wait_chain {
	struct op_wait_link links[OP_MAX_LINKS];
	size_t count;
};

/* A row of wall time was the state of a thread from @start to @end. */
struct op_thread_span {
	u32 tid;
	u32 row;
	s64 start;
	s64 end; /* equal to @start for a sample, and for a wait that stands for others */
	double weight;
};

typedef OP_ARRAY(struct op_thread_span) op_thread_spans;

/* Set the profile, and zero the rest. */
struct op_wait_chains {
	struct op_profile *profile;
	op_thread_spans spans; /* of all threads, in order; made when they are first needed */
	double *weights; /* for each row of wall time; all 0 between two steps */
};

#define _cleanup_wait_chains_ _cleanup_(op_wait_chains_deinit)

/* @rows are indexes into the selection. Without times, the chain is empty. False without memory. */
bool op_wait_chain_find(struct op_wait_chains *chains, const u32 *rows, size_t count,
			struct op_wait_chain *ret);
void op_wait_chains_deinit(struct op_wait_chains *chains);

#endif
