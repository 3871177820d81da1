/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sheets that are lists. Each function takes the selection for its sheet's question. */
#ifndef OP_OPTOP_TABLES_H
#define OP_OPTOP_TABLES_H

#include "tools/optop/sheet.h"

typedef struct op_error *op_sheet_filler(struct op_sheet *sheet, struct op_profile *profile);

op_sheet_filler op_fill_rows, op_fill_waits, op_fill_locks, op_fill_stalls, op_fill_calls,
	op_fill_memory;

#endif
