/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The code that the HTML report shows. Only opannotate may link the disassembler, so it is asked.
 */
#ifndef OP_OPREPORT_LISTINGS_H
#define OP_OPREPORT_LISTINGS_H

#include "tools/opreport/options.h"

/* Returns the output of opannotate --json for the same samples, or NULL. */
char *op_report_listings(const struct op_report_options *options);

#endif
