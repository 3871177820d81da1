/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The code that the HTML report shows. It comes from opannotate, as only that program may link the
 * disassembler.
 */
#ifndef OP_OPREPORT_LISTINGS_H
#define OP_OPREPORT_LISTINGS_H

#include "tools/opreport/options.h"

/*
 * Returns the output of opannotate --json for the same samples, which the caller releases. If that
 * fails, it warns and returns NULL. The source files that are quoted become inputs of @profile.
 */
json_t *op_report_listings(const struct op_report_options *options, struct op_profile *profile);
/* Names each source file that @listings quote, so that the user knows what the page gives away. */
void op_report_print_sources(const json_t *listings, FILE *out);

#endif
