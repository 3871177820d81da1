/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records the stalls and waits that are under way, while sampling goes on. */
#ifndef OP_DAEMON_CENSUS_H
#define OP_DAEMON_CENSUS_H

#include "daemon/source_state.h"

/*
 * Drains the buffer, and adds what has not ended by then as provisional. The recording must be
 * flushed before the next read.
 */
struct op_error *op_census_take(struct op_buffer_source *source);

#endif
