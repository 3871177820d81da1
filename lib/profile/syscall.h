/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The system call that a sample is in, as far as its stack tells. */
#ifndef OP_PROFILE_SYSCALL_H
#define OP_PROFILE_SYSCALL_H

#include "lib/profile/profile.h"

/*
 * Returns its name, or "-" outside one. It is "[unknown]" on the way in and out, and where a tail
 * call has left no trace of the name. Equal texts have equal addresses.
 */
const char *op_syscall_text(struct op_profile *profile, const struct op_sample_row *sample);

#endif
