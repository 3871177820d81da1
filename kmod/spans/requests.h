/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Remembers who has asked for a piece of deferred work, until that runs. */
#ifndef OP_REQUESTS_H
#define OP_REQUESTS_H

#include "kmod/stream/record.h"

/* A zeroed one is unknown. */
struct op_requester {
	u64 time; /* of the request */
	u64 stack; /* its hash, or 0 */
	u64 cgroup;
	u32 tid;
	u32 tgid;
	char comm[OP_COMM_SIZE];
	u8 flags; /* enum op_context and OP_SAMPLE_TARGET */
};

/* Context: any. */
unsigned long op_requests_bytes(void);
/* Returns 0 or -ENOMEM. Context of these three: process, while no probe runs. */
int op_requests_init(void);
void op_requests_deinit(void);
void op_requests_clear(void);

/* Context of all below: interrupts off, and not in an NMI. */

/*
 * Describes the current task or interrupt. Each @kind has a ration of stacks. @scratch has room for
 * OP_RECORD_MAX_WORDS.
 */
void op_requester_here(struct op_requester *ret, unsigned int kind,
		       struct op_sample_record *scratch);
/* Makes a sample of @requester in @ret, which has that room too. */
void op_requester_describe(const struct op_requester *requester, struct op_sample_record *ret);

/* With @merges, a request of another process that is still there makes both unknown. */
void op_request_put(const void *key, const struct op_requester *requester, bool merges);
/* Returns false, and zeroes @ret, if there is no request. */
bool op_request_get(const void *key, struct op_requester *ret, bool removes);

static inline bool op_requesters_agree(const struct op_requester *a, const struct op_requester *b)
{
	return a->time && b->time && a->tgid == b->tgid && a->flags == b->flags;
}

#endif
