/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The entries of a file's .eh_frame and .debug_frame. Each covers one function, or one part of it.
 */
#ifndef OP_SYMBOLS_EH_FRAME_H
#define OP_SYMBOLS_EH_FRAME_H

#include "lib/base/array.h"
#include "lib/base/cursor.h"
#include "lib/symbols/elf_file.h"

/* What many entries have in common. DWARF calls it a CIE. */
struct op_eh_common {
	u64 offset; /* in the two sections, one after the other */
	struct op_cursor program; /* runs before that of each entry */
	u64 code_factor;
	u64 data_factor;
	u64 return_column;
	u8 address_encoding;
	bool entries_have_extras;
	bool is_signal;
	bool is_for_debuggers; /* it is from .debug_frame */
};

/* DWARF calls it an FDE. */
struct op_eh_entry {
	u64 start; /* an ELF address */
	u64 end;
	struct op_cursor program;
	size_t common; /* an index */
};

struct op_eh_frame {
	OP_ARRAY(struct op_eh_common) commons;
	OP_ARRAY(struct op_eh_entry) entries; /* by address, and without overlaps */
};

/*
 * Fills the zeroed @frame with the entries that can be understood, which point into @file. Returns
 * false without memory. Deinit must follow in any case.
 */
bool op_eh_frame_read(struct op_eh_frame *frame, const struct op_elf *file);
void op_eh_frame_deinit(struct op_eh_frame *frame);

#endif
