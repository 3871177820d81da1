/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPTOP_BROWSER_H
#define OP_OPTOP_BROWSER_H

#include "tools/optop/question.h"

/* Lets the user browse the session that @source names, until they quit. */
struct op_error *op_browse(const struct op_word_list *source, const struct op_word_list *filters);

#endif
