/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPIMPORT_CONVERT_H
#define OP_OPIMPORT_CONVERT_H

#include "lib/profile/profile.h"

/* @dir is a session's folder, which exists and is empty. @version is one of OP_LEGACY_VERSION_*. */
struct op_error *op_write_legacy_session(struct op_profile *profile, const char *dir, u32 version);

#endif
