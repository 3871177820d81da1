/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every report says of its session. */
#ifndef OP_RENDER_HEADER_H
#define OP_RENDER_HEADER_H

#include "lib/profile/tally.h"

/* Lines of the form "Label: text", each after @prefix. */
void op_header_print(struct op_profile *profile, const char *prefix, FILE *out);
/* The warnings that have not been printed yet. */
void op_warnings_print(struct op_profile *profile, const char *prefix, FILE *out);
/* Both as allocated text, or NULL. */
char *op_header_text(struct op_profile *profile);
/* The classic header, for the columns of @tally. */
void op_legacy_header_print(const struct op_tally *tally, const char *prefix, FILE *out);
/* Seven characters. */
const char *op_legacy_percent(char text[16], double percent);

#endif
