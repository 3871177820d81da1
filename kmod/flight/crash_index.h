/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the reader of a crash dump where the rings are. Context of all: under op_session_mutex. */
#ifndef OP_CRASH_INDEX_H
#define OP_CRASH_INDEX_H

#include <oprofile/flight.h>

/* Returns 0 or -ENOMEM. */
int op_crash_index_init(void);
void op_crash_index_deinit(void);
struct op_crash_key op_crash_index_key(void);

#endif
