/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the calls and the deferred work that a sample or a wait lay in, by its thread and its time.
 * The recorder has kept every span that has one in it, so no choice among them distorts a report.
 */
#ifndef OP_PROFILE_SPANS_H
#define OP_PROFILE_SPANS_H

#include "lib/profile/profile.h"

/* Makes profile->spans from the session's times. Returns false without memory. */
bool op_spans_index(struct op_profile *profile);
/* Finds the times that --during and --slower-than let pass. Fails if there are no such calls. */
struct op_error *op_spans_filter(struct op_profile *profile);

/* Goes outwards from a time, through its own context and then through those that it interrupts. */
struct op_span_walk {
	const struct op_profile *profile;
	const struct op_time_row *time;
	enum op_context context; /* of @span */
	const struct op_span *span; /* NULL at the end */
};

struct op_span_walk op_span_walk_begin(const struct op_profile *profile, u32 time);
void op_span_walk_next(struct op_span_walk *walk);

#define op_for_each_span_around(walk, profile, time)                                    \
	for (struct op_span_walk walk = op_span_walk_begin(profile, time); (walk).span; \
	     op_span_walk_next(&(walk)))

static inline const struct op_sample_row *op_span_row(const struct op_profile *profile,
						      const struct op_span *span)
{
	return &profile->session.samples.items[span->row];
}

/* @row is of an event of spans, and a damaged session's may lack its object. */
static inline const struct op_object_row *op_span_object(const struct op_profile *profile,
							 const struct op_sample_row *row)
{
	const struct op_session *session = &profile->session;
	u32 object = row->detail == OP_NONE ? OP_NONE : session->details.items[row->detail].object;

	return object == OP_NONE ? NULL : &session->objects.items[object];
}

static inline bool op_row_sees(const struct op_profile *profile, const struct op_sample_row *row,
			       unsigned int sees)
{
	return profile->session.events.items[row->event].sees & sees;
}

static inline u64 op_span_ns(const struct op_span *span)
{
	return span->end - span->start;
}

#endif
