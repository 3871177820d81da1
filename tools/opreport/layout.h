/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which report the options ask for, and whether they go together. */
#ifndef OP_OPREPORT_LAYOUT_H
#define OP_OPREPORT_LAYOUT_H

#include "tools/opreport/options.h"

/* Sets the layout of parsed @options, and what their query must load for it. */
struct op_error *op_report_choose_layout(struct op_report_options *options);

#endif
