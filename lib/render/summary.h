/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one screen that ends a recording. */
#ifndef OP_RENDER_SUMMARY_H
#define OP_RENDER_SUMMARY_H

#include "lib/base/error.h"

/*
 * Loads @session from @session_dir. Prints its header, its hottest functions, and what to run next.
 */
struct op_error *op_summary_print(const char *session_dir, const char *session, FILE *out);

#endif
