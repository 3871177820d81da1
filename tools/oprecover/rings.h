/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the samples that a session lacks from the module's rings in a crash dump. */
#ifndef OP_OPRECOVER_RINGS_H
#define OP_OPRECOVER_RINGS_H

#include "lib/collect/recording.h"
#include "tools/oprecover/names.h"

/*
 * Makes the begun @recording the run that follows the last one of @session, which has its times.
 * The recording then points into @session.
 */
struct op_error *op_rings_recover(struct op_recording *recording, const struct op_session *session,
				  const struct op_dump *dump, const struct op_crash_index *index);

#endif
