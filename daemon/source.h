/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The open buffer, as the source of a recording's samples. */
#ifndef OP_DAEMON_SOURCE_H
#define OP_DAEMON_SOURCE_H

#include "daemon/kernel_map.h"
#include "daemon/user_map.h"

struct op_source {
	int buffer; /* -1 while closed */
	struct op_recording *recording;
	u64 *words;
	size_t size; /* in words */
	struct op_kernel_map kernel;
	struct op_user_map user;
	struct op_sample sample; /* the last one */
	struct op_frame frames[OP_MAX_DEPTH + 1];
	struct op_status status;
	struct op_status baseline; /* when the session began */
};

/* Close must follow in any case. */
struct op_error *op_source_open(struct op_source *source, struct op_recording *recording,
				const struct op_daemon_options *options);
void op_source_close(struct op_source *source);
/* One read, which never waits. Brings the status and the recording's figures up to date. */
struct op_error *op_source_read(struct op_source *source);
/* Reads until all that had been sampled at the call is in the recording. */
struct op_error *op_source_drain(struct op_source *source);
/* From here on the figures count for a new session. */
void op_source_restart_figures(struct op_source *source);

#endif
