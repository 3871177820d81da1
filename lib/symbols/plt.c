// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each linker lays its stubs out differently, but every stub jumps through a slot, and the
 * relocation of that slot names the function.
 */
#include "lib/base/cursor.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/symbols/plt.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8

const char *const op_plt_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };

struct stub {
	u64 key; /* the address of its slot */
	u64 address;
	u64 size;
};

struct search {
	const struct op_elf *binary;
	const struct op_segments *segments;
	struct op_symtab *functions;
	struct op_table stubs;
	struct op_symtab names;
};

static bool note_stub(struct search *search, u64 slot, u64 address, u64 size)
{
	struct stub *stub = op_table_get(&search->stubs, &slot);

	if (stub)
		*stub = (struct stub){ slot, address, size };
	return stub;
}

static bool skip(struct op_cursor *code, const char *bytes, size_t operand_size)
{
	size_t length = strlen(bytes);

	if (op_cursor_left(code) < length + operand_size || memcmp(code->at, bytes, length) != 0)
		return false;
	code->at += length + operand_size;
	return true;
}

static bool find_x86_stubs(struct search *search, const GElf_Shdr *header, struct op_cursor code)
{
	const u8 *first = code.at;
	/* "jmp *SLOT(%rip); nop" is all that a stub needs if it is never bound lazily. */
	bool is_short = op_cursor_left(&code) >= SHORT_STUB_SIZE && !memcmp(first, "\xff\x25", 2) &&
		!memcmp(first + 6, "\x66\x90", 2);

	while (op_cursor_left(&code)) {
		u64 address = header->sh_addr + (code.at - first), slot;
		struct op_cursor stub =
			op_cursor_take(&code, is_short ? SHORT_STUB_SIZE : STUB_SIZE);
		u64 size = op_cursor_left(&stub);

		skip(&stub, "\xf3\x0f\x1e\xfa", 0); /* endbr64 */
		skip(&stub, "\x41\xbb", sizeof(u32)); /* mov $INDEX, %r11d */
		skip(&stub, "\xf2", 0); /* bnd */
		if (!skip(&stub, "\xff\x25", 0))
			continue;
		slot = (int32_t)op_cursor_number(&stub, sizeof(u32));
		if (!note_stub(search, slot + header->sh_addr + (stub.at - first), address, size))
			return false;
	}
	return true;
}

/* A stub has "adrp x16, PAGE; ldr x17, [x16, OFFSET]", perhaps after "bti c". */
static bool find_arm64_stubs(struct search *search, const GElf_Shdr *header, struct op_cursor code)
{
	u32 bti = 0, adrp = 0, ldr;

	for (u64 next = header->sh_addr; op_cursor_left(&code); next += 4, bti = adrp, adrp = ldr) {
		u64 address = next - 4, lead = bti == 0xd503245f ? 4 : 0;
		/* The instruction has its signed 21 bits in two pieces. */
		s64 pages = (s64)((u64)((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3)) << 43) >> 43;

		ldr = op_cursor_number(&code, sizeof(u32));
		if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211 &&
		    !note_stub(search,
			       (address & ~0xfffULL) + pages * 4096 + (ldr >> 10 & 0xfff) * 8UL,
			       address - lead, STUB_SIZE + 2 * lead))
			return false;
	}
	return true;
}

static bool to_position(const struct search *search, u64 address, u64 *ret)
{
	*ret = address;
	return !search->segments || op_segments_to_offset(search->segments, address, ret);
}

/* A slot without a symbol takes the name of its resolver, which is at its addend. */
static const char *name_of(const struct search *search, const GElf_Shdr *header,
			   const GElf_Rela *relocation)
{
	Elf_Scn *table = elf_getscn(search->binary->elf, header->sh_link);
	const struct op_symbol *resolver;
	GElf_Shdr table_header;
	GElf_Sym symbol;
	u64 position;

	if (GELF_R_SYM(relocation->r_info))
		return gelf_getshdr(table, &table_header) &&
				gelf_getsym(elf_getdata(table, NULL),
					    (int)GELF_R_SYM(relocation->r_info), &symbol) ?
			elf_strptr(search->binary->elf, table_header.sh_link, symbol.st_name) :
			NULL;
	resolver = to_position(search, relocation->r_addend, &position) ?
		op_symtab_find(search->functions, position) :
		NULL;
	return resolver && resolver->address == position ?
		op_symbol_name(search->functions, resolver) :
		NULL;
}

static bool name_stubs(struct search *search, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		const struct stub *stub = op_table_find(&search->stubs, &relocation.r_offset);
		const char *function = stub ? name_of(search, header, &relocation) : NULL;
		_cleanup_free_ char *name = NULL;
		u64 position;

		if (!function || !function[0] || !to_position(search, stub->address, &position))
			continue;
		name = op_format("%s" OP_PLT_SUFFIX, function);
		if (!name ||
		    !op_symtab_add(&search->names, position, stub->size, name, OP_SYMBOL_GLOBAL))
			return false;
	}
	return true;
}

static bool find_names(struct search *search, GElf_Half machine)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (const char *const *name = op_plt_sections; *name; name++) {
		Elf_Data *data = op_elf_section_data(search->binary, *name, &header);
		const u8 *bytes = data ? data->d_buf : NULL;

		if (bytes &&
		    !(machine == EM_X86_64 ? find_x86_stubs : find_arm64_stubs)(
			    search, &header,
			    (struct op_cursor){ bytes, bytes + data->d_size, false }))
			return false;
	}
	while (search->stubs.count && (section = elf_nextscn(search->binary->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC) && !name_stubs(search, section, &header))
			return false;
	}
	return true;
}

bool op_plt_add_symbols(struct op_symtab *symtab, const struct op_elf *binary,
			const struct op_segments *segments)
{
	struct search search = { binary, segments, symtab, OP_TABLE(struct stub), {} };
	GElf_Ehdr header;
	bool whole;

	if (!gelf_getehdr(binary->elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
		return true;
	whole = find_names(&search, header.e_machine) && op_symtab_merge(symtab, &search.names);
	op_table_clear(&search.stubs);
	op_symtab_deinit(&search.names);
	return whole;
}
