// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/elf_symbols.h"

#define HIDDEN_VERSION 0x8000

void op_segments_read(struct op_segments *segments, const struct op_elf *binary)
{
	GElf_Phdr header;
	GElf_Ehdr kind;
	GElf_Shdr text;

	segments->count = 0;
	for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    segments->count < ARRAY_SIZE(segments->items))
			segments->items[segments->count++] =
				(struct op_segment){ header.p_offset, header.p_filesz,
						     header.p_vaddr };
	}
	/* The files of 'perf inject --jit' may have only sections. */
	if (!gelf_getphdr(binary->elf, 0, &header) && gelf_getehdr(binary->elf, &kind) &&
	    kind.e_type == ET_DYN && gelf_getshdr(op_elf_section_named(binary, ".text"), &text))
		segments->items[segments->count++] =
			(struct op_segment){ text.sh_offset, text.sh_size, text.sh_addr };
}

bool op_segments_to_address(const struct op_segments *segments, u64 offset, u64 *ret)
{
	for (u32 i = 0; i < segments->count; i++) {
		const struct op_segment *segment = &segments->items[i];

		if (offset - segment->offset < segment->size) {
			*ret = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool op_segments_to_offset(const struct op_segments *segments, u64 address, u64 *ret)
{
	for (u32 i = 0; i < segments->count; i++) {
		const struct op_segment *segment = &segments->items[i];

		if (address - segment->address < segment->size) {
			*ret = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

static bool may_be_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
		symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE;
}

bool op_elf_is_code_symbol(const struct op_elf *file, const GElf_Sym *symbol, const char *name,
			   GElf_Shdr *section)
{
	/* "$x" and ".L1" are the assembler's marks. */
	if (!name || !name[0] || name[0] == '$' || (name[0] == '.' && name[1] == 'L'))
		return false;
	return may_be_code(symbol) &&
		gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), section) &&
		(section->sh_flags & SHF_EXECINSTR) &&
		symbol->st_value - section->sh_addr < section->sh_size;
}

bool op_elf_add_symbol(struct op_symtab *symtab, const GElf_Sym *symbol, const char *name,
		       const GElf_Shdr *section, u64 offset)
{
	u64 room = section->sh_addr + section->sh_size - symbol->st_value;
	const char *version = strchr(name, '@');
	_cleanup_free_ char *plain =
		version && version > name ? strndup(name, version - name) : NULL;
	int binding = GELF_ST_BIND(symbol->st_info);
	unsigned int flags = symbol->st_size ? 0 : OP_SYMBOL_OPEN_ENDED;

	/* With one "@", it is an old version, such as cfree beside free. */
	if (binding != STB_LOCAL && (!version || version[1] == '@'))
		flags |= OP_SYMBOL_GLOBAL;
	if (binding == STB_WEAK)
		flags |= OP_SYMBOL_WEAK;
	return op_symtab_add(symtab, offset, symbol->st_size ? MIN(symbol->st_size, room) : room,
			     plain ?: name, flags);
}

static bool is_old_version(Elf_Data *versions, int index)
{
	GElf_Versym version;

	return versions && gelf_getversym(versions, index, &version) && (version & HIDDEN_VERSION);
}

struct op_error *op_elf_add_symbols(struct op_symtab *symtab, const struct op_elf *file,
				    const struct op_segments *segments)
{
	Elf_Scn *full = op_elf_section_of_type(file, SHT_SYMTAB);
	Elf_Scn *table = full ?: op_elf_section_of_type(file, SHT_DYNSYM);
	Elf_Data *versions =
		full ? NULL : elf_getdata(op_elf_section_of_type(file, SHT_GNU_versym), NULL);
	GElf_Shdr header, section;
	GElf_Sym symbol;
	Elf_Data *data;
	u64 offset;

	if (!table)
		return NULL;
	data = elf_getdata(table, NULL);
	if (!data || !gelf_getshdr(table, &header) || !elf_strptr(file->elf, header.sh_link, 0))
		return op_error_new("its symbol table is damaged (%s)", elf_errmsg(-1));
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		const char *name;

		/* Most of the others are data, and finding a name is costly. */
		if (!may_be_code(&symbol))
			continue;
		name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		/* Where static functions are missing, a name without a size would cover them. */
		if (!full && !symbol.st_size)
			continue;
		if (is_old_version(versions, i))
			symbol.st_info = GELF_ST_INFO(STB_LOCAL, GELF_ST_TYPE(symbol.st_info));
		if (op_elf_is_code_symbol(file, &symbol, name, &section) &&
		    op_segments_to_offset(segments, symbol.st_value, &offset) &&
		    !op_elf_add_symbol(symtab, &symbol, name, &section, offset))
			return op_error_no_memory();
	}
	return NULL;
}
