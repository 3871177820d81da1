/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Write a whole profile in either format. @dir is a session's folder, which exists and is empty. */
#ifndef OP_OPIMPORT_CONVERT_H
#define OP_OPIMPORT_CONVERT_H

#include "lib/profile/profile.h"

struct op_error *op_write_session(const struct op_profile *profile, const char *dir);
struct op_error *op_write_legacy_session(struct op_profile *profile, const char *dir, u32 version);

#endif
