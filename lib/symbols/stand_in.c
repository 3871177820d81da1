// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/symbols/eh_frame.h"
#include "lib/symbols/stand_in.h"

bool op_stand_ins_add(struct op_symtab *symtab, const struct op_elf *binary,
		      const struct op_segments *segments)
{
	_cleanup_(op_symtab_deinit) struct op_symtab nameless = {};
	_cleanup_(op_eh_frame_deinit) struct op_eh_frame frame = {};
	u64 offset;

	if (!op_eh_frame_read(&frame, binary))
		return false;
	op_array_for_each(entry, &frame.entries) {
		if (op_segments_to_offset(segments, entry->start, &offset) &&
		    !op_symtab_find(symtab, offset) &&
		    !op_symtab_add(&nameless, offset, entry->end - entry->start, "", 0))
			return false;
	}
	return op_symtab_merge(symtab, &nameless);
}

const char *op_stand_in_name(char name[OP_STAND_IN_SIZE], const char *path, u64 address)
{
	const char *file = op_base_name(path), *suffix = strstr(file, ".so");
	bool is_library = suffix && (!suffix[strlen(".so")] || suffix[strlen(".so")] == '.');
	size_t length = is_library ? (size_t)(suffix - file) : strlen(file);

	snprintf(name, OP_STAND_IN_SIZE, "%.*s" OP_STAND_IN_MARK "%" PRIx64,
		 (int)MIN(length, NAME_MAX), file, address);
	return name;
}
