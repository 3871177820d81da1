/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What no tool may write over, whatever it is told: sessions, programs, and its own inputs. */
#ifndef OP_PROFILE_PROTECT_H
#define OP_PROFILE_PROTECT_H

#include "lib/profile/profile.h"

/* Refuses a @path that is a session or a part of one, whether or not that is being read. */
struct op_error *op_protect_sessions(const char *path);
/* Refuses a @path that is one of the files that @profile has read so far. */
struct op_error *op_protect_inputs(const struct op_profile *profile, const char *path);
/*
 * For the file of a report: refuses both of those, and any program. NULL and "-" stand for
 * standard output. @profile is NULL in a tool that reads none.
 */
struct op_error *op_protect_from_report(const struct op_profile *profile, const char *path);

#endif
