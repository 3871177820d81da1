// SPDX-License-Identifier: GPL-2.0-or-later
#include <dwarf.h>

#include "lib/base/text.h"
#include "lib/symbols/dwarf_file.h"

#define COMPRESSED_WITH_ZSTD 2

static _printf_(2, 3) void set_trouble(struct op_binary *binary, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	binary->debug_trouble = binary->debug_trouble ?: op_vformat(format, arguments);
	va_end(arguments);
}

static void explain_failure(struct op_binary *binary)
{
	const struct op_elf *file = &binary->files.debug.elf;
	Elf_Scn *section = file->elf ? op_elf_section_named(file, ".debug_info") : NULL;
	GElf_Chdr compression;

	if (section && gelf_getchdr(section, &compression) &&
	    compression.ch_type == COMPRESSED_WITH_ZSTD)
		set_trouble(
			binary,
			"its debug sections are compressed with zstd, which this libdw cannot read; "
			"unpack a copy with 'objcopy --decompress-debug-sections', and give its folder as --image-path");
	else if (section)
		set_trouble(binary, "its DWARF cannot be read (%s)", dwfl_errmsg(-1));
}

/*
 * The lines of a dropped function start at address 0, and may reach into real code. libdw sorts all
 * lines by address, and then cannot tell them apart. So in its private copy of the file, each
 * "set the address to 0" gets an address far beyond all code.
 */
static void move_dropped_lines(Dwarf *dwarf)
{
	const struct op_elf file = { .elf = dwarf_getelf(dwarf) };
	Elf_Data *lines = elf_getdata(op_elf_section_named(&file, ".debug_line") ?:
					      op_elf_section_named(&file, ".zdebug_line"),
				      NULL);
	size_t word = gelf_getclass(file.elf) == ELFCLASS32 ? sizeof(u32) : sizeof(u64);
	const u8 instruction[3 + sizeof(u64)] = { 0, 1 + word, DW_LNE_set_address };
	u8 *at = lines ? lines->d_buf : NULL;

	while (at &&
	       (at = memmem(at, (u8 *)lines->d_buf + lines->d_size - at, instruction, 3 + word))) {
		at += 3 + word;
		at[-1] = 0xf0;
	}
}

/*
 * libdw refuses a file of dwz that has nothing but strings. In our private copy of such a file, the
 * note with the build ID gets the name of a section that libdw accepts, and never has to read.
 */
static Dwarf *open_shared(const struct op_elf *file)
{
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	GElf_Shdr note;
	size_t names;

	if (dwarf || elf_getshdrstrndx(file->elf, &names) < 0 ||
	    !gelf_getshdr(op_elf_section_named(file, ".note.gnu.build-id"), &note))
		return dwarf;
	memcpy(elf_strptr(file->elf, names, note.sh_name), ".debug_frame", sizeof(".debug_frame"));
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static void attach_shared(struct op_binary *binary)
{
	const struct op_found *files = &binary->files;

	if (files->shared.elf.elf)
		binary->shared_dwarf = open_shared(&files->shared.elf);
	if (binary->shared_dwarf)
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	else if (files->shared_name)
		set_trouble(
			binary,
			"inlined functions and some folders are missing, as its dwz file %s was not found; "
			"install it, or give its folder as --image-path",
			files->shared_name);
	else if (files->debug.elf.elf && op_elf_has_section(&files->debug.elf, ".debug_sup"))
		set_trouble(
			binary,
			"inlined functions and some folders are missing, as libdw cannot read a "
			"supplementary file of DWARF 5; run dwz without --dwarf-5");
	binary->lacks_shared_dwarf = binary->debug_trouble;
}

Dwarf *op_binary_dwarf(struct op_binary *binary)
{
	Dwarf_Addr bias;

	if (binary->has_tried_dwarf || !binary->dwfl)
		return binary->dwarf;
	binary->has_tried_dwarf = true;
	binary->dwarf = dwfl_module_getdwarf(binary->module, &bias);
	if (!binary->dwarf) {
		explain_failure(binary);
		return NULL;
	}
	if (binary->kind == OP_IMAGE_FILE)
		move_dropped_lines(binary->dwarf);
	attach_shared(binary);
	return binary->dwarf;
}

bool op_dwarf_unit_contents(struct op_binary *binary, Dwarf_Die *unit, Dwarf_Die *ret)
{
	Dwarf_Attribute name;
	u8 type;

	if (binary->lacks_shared_dwarf ||
	    dwarf_cu_info(unit->cu, NULL, &type, NULL, ret, NULL, NULL, NULL) < 0)
		return false;
	if (type != DW_UT_skeleton)
		*ret = *unit;
	if (ret->cu)
		return true;
	set_trouble(
		binary,
		"inlined functions are missing, as %s of its split DWARF was not found; put the .dwo files "
		"where they were built, or beside the program (a .dwp package needs libdw 0.191)",
		dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &name) ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &name)) ?:
			"a file");
	return false;
}
