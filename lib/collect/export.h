/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands a recording straight to a report. That is for a source which is a file itself. */
#ifndef OP_COLLECT_EXPORT_H
#define OP_COLLECT_EXPORT_H

#include "lib/collect/recording.h"

struct op_export {
	const struct op_event_row *events; /* by counter; those without interrupts are left out */
	size_t nr_events;
	bool with_names;
};

/*
 * Adds @recording to @session as one more run, as op_db_read() would. Only its collector has to be
 * set up, and it has never been flushed. Its samples have no causes and no objects.
 */
struct op_error *op_recording_export(struct op_recording *recording, const struct op_export *how,
				     struct op_session *session);

#endif
