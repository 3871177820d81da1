/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The warnings of a profile. Each is given once, and of many of one kind only the first few. */
#ifndef OP_PROFILE_WARNINGS_H
#define OP_PROFILE_WARNINGS_H

#include "lib/profile/profile.h"

void op_warning_sorter_deinit(struct op_warning_sorter *sorter);

/*
 * Adds a warning, unless that text was given before. Those with the same @format are of one kind.
 */
_printf_(2, 3) void op_profile_warn(struct op_profile *profile, const char *format, ...);
/* Does the same, but a kind also has the same @topic, which is compared by address. */
_printf_(3, 4) void op_profile_warn_about(struct op_profile *profile, const void *topic,
					  const char *format, ...);
/* For the finished text of a recorder's note, whose kind has to be told from its words. */
void op_profile_warn_of_note(struct op_profile *profile, const char *note);
/* Adds the warnings that are waiting to the profile's list, which is what reports show. */
void op_warnings_sum_up(struct op_profile *profile);

#endif
