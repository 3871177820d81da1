// SPDX-License-Identifier: GPL-2.0-or-later
/* Our tables, beside what libdw makes of the same entries. */
#include <criterion/criterion.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/symbols/eh_frame.h"
#include "lib/symbols/elf_symbols.h"
#include "lib/symbols/unwind_table.h"

struct library {
	const char *path;
	u64 columns[OP_UNWIND_NR_BASES];
	int return_column;
};

/* Returns false if libdw has more than an offset from the frame for the register. */
static bool check_saved(Dwarf_Frame *frame, int column, const struct op_unwind_rule *rule,
			int number)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	cr_assert_eq(dwarf_frame_register(frame, column, room, &operations, &count), 0);
	if (!count) {
		cr_assert_not((rule->saved_near_frame | rule->saved_near_base) & 1U << number);
		return true;
	}
	if (operations[0].atom != DW_OP_call_frame_cfa || count > 2 ||
	    (count == 2 && operations[1].atom != DW_OP_plus_uconst))
		return false;
	cr_assert(rule->saved_near_frame & 1U << number);
	cr_assert_eq(rule->distances[number], count == 2 ? (s64)operations[1].number : 0);
	return true;
}

/* Returns whether the row is a plain one, and so has been compared. */
static bool check_row(const struct library *library, Dwarf_Frame *frame,
		      const struct op_unwind_rule *rule)
{
	Dwarf_Op *operations;
	size_t count;

	cr_assert_not_null(rule);
	cr_assert_neq(rule->base, OP_UNWIND_NO_ENTRY);
	if (rule->base < OP_UNWIND_FROM_SP || dwarf_frame_cfa(frame, &operations, &count) != 0 ||
	    count != 1)
		return false;
	cr_assert_eq(operations[0].number,
		     rule->base == OP_UNWIND_FROM_OTHER ? rule->other :
							  library->columns[rule->base]);
	cr_assert_eq((s64)operations[0].number2, rule->offset);
	return check_saved(frame, library->return_column, rule, OP_UNWIND_PC) &&
		check_saved(frame, (int)library->columns[OP_UNWIND_FROM_FP], rule, OP_UNWIND_FP);
}

static void check_library(const struct library *library)
{
	_cleanup_elf_ struct op_elf file = {};
	_cleanup_(op_eh_frame_deinit) struct op_eh_frame entries = {};
	_cleanup_free_ struct op_unwind_table *table = NULL;
	size_t rows = 0, compared = 0;
	struct op_segments segments;
	Dwarf_CFI *theirs;

	if (!op_elf_open(&file, library->path))
		cr_skip_test("%s is not installed", library->path);
	op_segments_read(&segments, &file);
	cr_assert_null(op_unwind_table_build(&file, &table));
	cr_assert(op_unwind_table_is_sound(table, op_unwind_table_size(table)));
	cr_assert(op_eh_frame_read(&entries, &file));
	theirs = dwarf_getcfi_elf(file.elf);
	op_array_for_each(entry, &entries.entries) {
		for (Dwarf_Addr start = entry->start, end; start < entry->end;
		     start = end, rows++) {
			_cleanup_free_ Dwarf_Frame *frame = NULL;
			u64 offset;

			cr_assert_eq(dwarf_cfi_addrframe(theirs, start, &frame), 0);
			dwarf_frame_info(frame, NULL, &end, NULL);
			cr_assert(op_segments_to_offset(&segments, start, &offset));
			compared +=
				check_row(library, frame, op_unwind_table_find(table, offset)) &&
				check_row(library, frame,
					  op_unwind_table_find(table, offset + end - start - 1));
		}
	}
	dwarf_cfi_end(theirs);
	cr_assert_gt(rows, 10000);
	cr_assert_geq(1000 * compared, 997 * rows, "%zu of %zu rows are plain", compared, rows);
}

Test(unwind_table, every_row_of_libc_for_x86_64_is_what_libdw_says)
{
	check_library(&(struct library){
		"/lib/x86_64-linux-gnu/libc.so.6",
		{ [OP_UNWIND_FROM_SP] = 7, [OP_UNWIND_FROM_FP] = 6, [OP_UNWIND_FROM_SPARE] = 3 },
		16 });
}

Test(unwind_table, every_row_of_libc_for_arm64_is_what_libdw_says)
{
	check_library(&(struct library){ "/usr/aarch64-linux-gnu/lib/libc.so.6",
					 { [OP_UNWIND_FROM_SP] = 31, [OP_UNWIND_FROM_FP] = 29 },
					 30 });
}
