/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The columns of the classic reports by function, and the order of their rows. */
#ifndef OP_RENDER_COLUMNS_H
#define OP_RENDER_COLUMNS_H

#include "lib/render/view.h"

struct op_columns {
	const struct op_view *view;
	struct op_tally tally; /* by function and owner */
	bool show_image;
	bool show_application;
	bool show_difference;
	int address_digits;
};

#define _cleanup_columns_ _cleanup_(op_columns_deinit)

/* With @callers_too, functions that are only on stacks get rows. Deinit must follow in any case. */
struct op_error *op_columns_init(struct op_columns *columns, struct op_profile *profile,
				 const struct op_view *view, bool callers_too);
void op_columns_deinit(struct op_columns *columns);
/* Prints the classic header and the titles of the columns, unless the view has no header. */
void op_columns_print_titles(const struct op_columns *columns);
/* Whether @row is below the view's threshold. */
bool op_columns_hide(const struct op_columns *columns, const struct op_row *row);

/* The next four functions print the parts of a line, in this order. */
void op_columns_print_address(const struct op_columns *columns, u64 address);
/* @sum, which may be NULL, adds up the counts of a class. Without @more, no space follows. */
void op_columns_print_count(const struct op_columns *columns, u64 count, u64 whole, u64 *sum,
			    bool more);
void op_columns_print_source(const struct op_columns *columns, struct op_source_position source,
			     bool more);
void op_columns_print_names(const struct op_columns *columns, u32 function, u32 owner);

/* Returns the function's address as objdump shows it, or 0 for an unnamed or inlined function. */
u64 op_columns_address(const struct op_columns *columns, u32 function);
/* The classic name: all the unnamed code of an image is called by its path. */
const char *op_legacy_symbol_name(const struct op_profile *profile, u32 function);

#endif
