/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times the calls of chosen functions. Context of all: process, under op_session_mutex. */
#ifndef OP_FUNCTION_CALLS_H
#define OP_FUNCTION_CALLS_H

#include <oprofile/spans.h>

/* Returns 0, or op_fail()'s error. */
int op_function_calls_add(const struct op_function_probe *request);
/* Does not wait for calls that are under way. */
void op_function_calls_remove(void);
void op_function_calls_start(void);
/* Records the calls that were missed, and the unfinished ones that have no span. */
void op_function_calls_record_rest(void);

#endif
