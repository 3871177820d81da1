/* SPDX-License-Identifier: GPL-2.0-or-later */
/* samples/oprofiled.log. Until it is open, lines go nowhere. */
#ifndef OP_DAEMON_MESSAGES_H
#define OP_DAEMON_MESSAGES_H

#include "libdb/session_dir.h"

/* Opens the log, or opens it again if it is open. */
struct op_error *op_messages_open(struct op_session_dir *session_dir);
/* Writes one line, and adds the newline. */
_printf_(1, 2) void op_message(const char *format, ...);
/* Writes @what, followed by the date. */
void op_message_event(const char *what);
void op_message_error(const struct op_error *error);

#endif
