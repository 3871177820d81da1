// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/debug_file.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/plt.h"
#include "lib/symbols/stand_in.h"

static bool sections_are_missing(const struct op_elf *binary)
{
	GElf_Ehdr header;
	size_t count;

	return gelf_getehdr(binary->elf, &header) && header.e_shoff &&
		(elf_getshdrnum(binary->elf, &count) < 0 || !count);
}

/* MiniDebugInfo is a small ELF file with the functions that the dynamic symbols lack. */
static struct op_error *add_mini_debug_info(struct op_symtab *symtab, const struct op_elf *binary,
					    const struct op_segments *segments)
{
	_cleanup_elf_ struct op_elf inner = {};

	if (!op_elf_has_section(binary, ".gnu_debugdata"))
		return NULL;
	if (!op_elf_open_embedded(&inner, binary, ".gnu_debugdata"))
		return op_error_new("its MiniDebugInfo (.gnu_debugdata) cannot be unpacked");
	return op_elf_add_symbols(symtab, &inner, segments);
}

struct op_error *op_elf_read_symbols(struct op_symtab *symtab, const struct op_elf *binary,
				     const char *path, const struct op_segments *segments)
{
	bool is_stripped = !op_elf_section_of_type(binary, SHT_SYMTAB);
	_cleanup_elf_ struct op_elf debug = {};
	const struct op_elf *source = binary;
	struct op_error *err;

	if (is_stripped && op_debug_file_find(&debug, binary, "", path, NULL) &&
	    op_elf_section_of_type(&debug, SHT_SYMTAB))
		source = &debug;
	else if (sections_are_missing(binary))
		return op_error_new("it is truncated, or its section table is damaged");
	is_stripped &= source == binary;
	err = op_elf_add_symbols(symtab, source, segments);
	err = err ?: is_stripped ? add_mini_debug_info(symtab, binary, segments) : NULL;
	op_symtab_sort(symtab);
	if (!err &&
	    (!op_plt_add_symbols(symtab, binary, segments) ||
	     (is_stripped && !op_stand_ins_add(symtab, binary, segments))))
		return op_error_no_memory();
	return err;
}

struct op_error *op_found_read_symbols(struct op_symtab *symtab, const struct op_found *found,
				       const struct op_segments *segments)
{
	struct op_error *err = NULL;

	if (found->debug.elf.elf && !op_elf_section_of_type(&found->code.elf, SHT_SYMTAB))
		err = op_elf_add_symbols(symtab, &found->debug.elf, segments);
	return err ?:
		     op_elf_read_symbols(symtab, &found->code.elf, found->code.path ?: "", segments);
}
