/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPTOP_ANSWER_H
#define OP_OPTOP_ANSWER_H

#include "tools/optop/sheet.h"

/* Fills the empty @sheet with the answer to its question. Deinit must follow in any case. */
struct op_error *op_sheet_answer(struct op_sheet *sheet, struct op_inquiry *inquiry);

#endif
