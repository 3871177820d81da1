/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_UNWIND_USER_H
#define OP_UNWIND_USER_H

#include <linux/ptrace.h>

#include "kmod/images/mapping.h"
#include "kmod/stream/record.h"

/*
 * Gives @record the executable of the current task. With @regs, it also appends the user PC and its
 * callers, until the record has @max_frames. Returns the words that all its frames take. Context:
 * NMI.
 */
unsigned int op_unwind_user(struct op_sample_record *record, struct pt_regs *regs,
			    struct op_mappings *mappings, unsigned int max_frames);

#endif
