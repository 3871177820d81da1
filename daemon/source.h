/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The open buffer, as the source of a recording's samples. */
#ifndef OP_DAEMON_SOURCE_H
#define OP_DAEMON_SOURCE_H

#include "daemon/source_state.h"

/*
 * Opens the module's buffer, and fills in the sampler and the events of @recording. @source
 * must not move afterwards. Close must follow in any case.
 */
struct op_error *op_buffer_source_open(struct op_buffer_source *source,
				       struct op_recording *recording,
				       const struct op_daemon_options *options);
void op_buffer_source_close(struct op_buffer_source *source);
/* Reads once, without waiting. Brings the status and the recording's figures up to date. */
struct op_error *op_buffer_source_read(struct op_buffer_source *source);
/* Reads until all that had been sampled at the call is in the recording. */
struct op_error *op_buffer_source_drain(struct op_buffer_source *source);
/* The next drain then has all calls that have returned by now. */
struct op_error *op_buffer_source_fetch_calls(struct op_buffer_source *source);
/* Gives the module the unwind tables of running programs. Call it just before sampling starts. */
struct op_error *op_buffer_source_prepare(struct op_buffer_source *source);
/* Makes the figures count from the last status on, for a new run or session. */
void op_buffer_source_restart_figures(struct op_buffer_source *source);

#endif
