/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Calls and deferred work, as a source hands them to a recording. Like waits, they are samples of
 * events of their own, and do not count as taken or lost.
 */
#ifndef OP_COLLECT_SPANS_H
#define OP_COLLECT_SPANS_H

#include <oprofile/spans.h>

#include "lib/collect/recording.h"

/* One span, or the count of some calls. */
struct op_recorded_span {
	const char *kind; /* these two are from the images' strings */
	const char *name;
	enum op_span_outcome outcome;
	struct op_actor owner; /* it needs no stack */
	u64 ns;
};

/* These give the run their events. Call them before the recording is prepared. */
void op_recording_keep_calls(struct op_recording *recording);
void op_recording_keep_requests(struct op_recording *recording);
bool op_recording_keeps_calls(const struct op_recording *recording);
/* Whether it keeps either. */
bool op_recording_keeps_spans(const struct op_recording *recording);

/* Both return false without memory. @requester may be NULL. */
bool op_recording_add_call_counts(struct op_recording *recording,
				  const struct op_recorded_span *calls, u64 count, u64 longest);
bool op_recording_add_span(struct op_recording *recording, const struct op_recorded_span *span,
			   u32 cpu, s64 end, const struct op_actor *requester);

#endif
