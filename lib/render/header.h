/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every report says of its session. */
#ifndef OP_RENDER_HEADER_H
#define OP_RENDER_HEADER_H

#include "lib/profile/tally.h"

/* Prints lines of the form "Label: text", each after @prefix. */
void op_header_print(struct op_profile *profile, const char *prefix, FILE *out);
/* Prints the warnings that have not been printed yet, each after @prefix. */
void op_warnings_print(struct op_profile *profile, const char *prefix, FILE *out);
/* Returns the output of both as allocated text, or NULL. The warnings then count as printed. */
char *op_header_text(struct op_profile *profile);
/* Prints the local time of @seconds since 1970. */
void op_print_date(s64 seconds, FILE *out);

/* Prints the classic header, for the columns of @tally. */
void op_legacy_header_print(const struct op_tally *tally, const char *prefix, FILE *out);
/* Returns @percent as the seven characters of the classic reports, which may be in @text. */
const char *op_legacy_percent(char text[16], double percent);

#endif
