// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <elf.h>

#include "lib/symbols/elf_file.h"
#include "lib/symbols/kernel_alias.h"
#include "tools/oprecover/names.h"

#define NR_TOKENS 256
#define MAX_TOKENS_SIZE 65536
#define MAX_NAME_SIZE 512
#define MAX_SYMBOLS (1 << 23)
#define MAX_MODULES 8192
#define MODULE_NAME_SIZE 56

/* The kernel's own table. A name is a series of tokens, and its first letter is its type. */
struct kallsyms {
	const struct op_dump *dump;
	u32 count;
	u64 base; /* 0 from Linux 7.0 on, where an offset counts from its own place */
	u64 offsets_at;
	int32_t *offsets;
	u64 next_name;
	char *tokens;
	u16 token_starts[NR_TOKENS];
};

/* As the kernel's struct mod_kallsyms. */
struct module_symbols {
	u64 symbols;
	u32 count;
	u64 strings;
};

static void end_kallsyms(struct kallsyms *table)
{
	free(table->offsets);
	free(table->tokens);
}

static bool begin_kallsyms(struct kallsyms *table, const struct op_dump *dump)
{
	u64 tokens = op_dump_symbol(dump, "kallsyms_token_table");
	u64 starts = op_dump_symbol(dump, "kallsyms_token_index");
	u64 base = op_dump_symbol(dump, "kallsyms_relative_base");

	*table = (struct kallsyms){
		.dump = dump,
		.count = op_dump_u32(dump, op_dump_symbol(dump, "kallsyms_num_syms")),
		.base = base ? op_dump_word(dump, base) : 0,
		.offsets_at = op_dump_symbol(dump, "kallsyms_offsets"),
		.next_name = op_dump_symbol(dump, "kallsyms_names"),
		.tokens = calloc(1, MAX_TOKENS_SIZE + 1),
	};
	table->offsets = op_dump_copy(dump, table->offsets_at, table->count * sizeof(int32_t));
	/* The index follows the tokens. */
	return table->count && table->count <= MAX_SYMBOLS && table->offsets && table->tokens &&
		starts - tokens <= MAX_TOKENS_SIZE &&
		op_dump_read(dump, tokens, table->tokens, starts - tokens) &&
		op_dump_read(dump, starts, table->token_starts, sizeof(table->token_starts));
}

/* Before Linux 6.15, x86 keeps per-CPU offsets as they are, and negates all others. */
static u64 address_of(const struct kallsyms *table, u32 number)
{
	s64 offset = table->offsets[number];

	if (!table->base)
		return table->offsets_at + number * sizeof(int32_t) + offset;
	if (table->offsets[table->count - 1] >= 0)
		return table->base + (u32)offset;
	return offset < 0 ? table->base - 1 - offset : (u64)offset;
}

static bool next_name(struct kallsyms *table, char name[MAX_NAME_SIZE])
{
	u32 head = op_dump_u32(table->dump, table->next_name), length = head & 0x7f;
	u8 tokens[MAX_NAME_SIZE];
	size_t size = 0;

	/* The length takes a second byte if the first has its top bit set. */
	length |= head & 0x80 ? (head >> 8 & 0xff) << 7 : 0;
	table->next_name += head & 0x80 ? 2 : 1;
	if (!length || length > sizeof(tokens) ||
	    !op_dump_read(table->dump, table->next_name, tokens, length))
		return false;
	table->next_name += length;
	for (u32 i = 0; i < length && size < MAX_NAME_SIZE; i++)
		size += snprintf(name + size, MAX_NAME_SIZE - size, "%s",
				 table->tokens + table->token_starts[tokens[i]]);
	return size > 1;
}

/* The table is taken only if it agrees with the dump on where the kernel starts. */
static bool read_kernel(struct op_kernel_map *map, const struct op_dump *dump)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	_cleanup_(end_kallsyms) struct kallsyms table;
	bool is_whole = begin_kallsyms(&table, dump), agrees = false;
	char name[MAX_NAME_SIZE];

	map->start = op_dump_symbol(dump, "_stext");
	for (u32 i = 0; is_whole && !map->end && i < table.count; i++) {
		u64 address = address_of(&table, i);

		is_whole = next_name(&table, name);
		if (!is_whole || address < map->start || !strchr("tTwW", name[0]))
			continue;
		agrees |= address == map->start && !strcmp(name + 1, "_stext");
		if (!strcmp(name + 1, "_etext"))
			map->end = address;
		else
			is_whole = op_symtab_add(&symtab, address - map->start, UINT32_MAX,
						 op_kernel_usual_name(name + 1),
						 OP_SYMBOL_OPEN_ENDED |
							 (isupper(name[0]) ? OP_SYMBOL_GLOBAL : 0));
	}
	op_symtab_sort(&symtab);
	return is_whole && agrees && map->end &&
		op_image_set_symtab(map->images, map->kernel, &symtab);
}

static struct op_module_range area_of(const struct op_dump *dump, u64 module,
				      struct op_crash_area area)
{
	u64 start = op_dump_word(dump, module + area.base);

	return (struct op_module_range){ .start = start,
					 .end = start + op_dump_u32(dump, module + area.size) };
}

/* A program that is embedded in the module may have a note too. The module's own comes last. */
static void find_build_id(const struct op_dump *dump, struct op_module_range area,
			  struct op_build_id *ret)
{
	static const struct {
		Elf64_Nhdr header;
		char owner[4];
	} note = { { sizeof("GNU"), 20, NT_GNU_BUILD_ID }, "GNU" };
	_cleanup_free_ u8 *bytes = op_dump_copy(dump, area.start, area.end - area.start);
	const u8 *end = bytes ? bytes + (area.end - area.start) : NULL;

	*ret = (struct op_build_id){};
	for (const u8 *at = bytes; at && (at = memmem(at, end - at, &note, sizeof(note)));) {
		at += sizeof(note);
		if (end - at >= note.header.n_descsz)
			op_build_id_set(ret, at, note.header.n_descsz);
	}
}

static bool name_module(struct op_images *images, const struct op_dump *dump, u64 table,
			const struct op_module_range ranges[2])
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	_cleanup_free_ Elf64_Sym *symbols = NULL;
	struct module_symbols head;
	bool is_whole = true;

	op_dump_read(dump, table, &head, sizeof(head));
	symbols = op_dump_copy(dump, head.symbols, head.count * sizeof(*symbols));
	for (u32 i = 1; is_whole && symbols && i < head.count; i++) {
		const Elf64_Sym *symbol = &symbols[i];
		const struct op_module_range *range =
			&ranges[symbol->st_value - ranges->start >= ranges->end - ranges->start];
		_cleanup_free_ char *name = NULL;

		if (symbol->st_value < range->start || symbol->st_value >= range->end ||
		    kdump_read_string(dump->context, KDUMP_KVADDR, head.strings + symbol->st_name,
				      &name) != KDUMP_OK ||
		    strchr("$.", name[0]))
			continue;
		is_whole = op_symtab_add(
			&symtab, symbol->st_value - range->start + range->image_address,
			symbol->st_size ?: range->end - symbol->st_value, name,
			(symbol->st_size ? 0 : OP_SYMBOL_OPEN_ENDED) |
				(ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL ? OP_SYMBOL_GLOBAL :
										0));
	}
	op_symtab_sort(&symtab);
	return is_whole && op_image_set_symtab(images, ranges->image, &symtab);
}

static bool add_module(struct op_kernel_map *map, const struct op_dump *dump,
		       const struct op_crash_index *index, u64 module, u64 since)
{
	struct op_module_range ranges[] = { area_of(dump, module, index->text),
					    area_of(dump, module, index->init_text) };
	char name[MODULE_NAME_SIZE + 1] = "";
	struct op_build_id build_id;

	op_dump_read(dump, module + index->name, name, MODULE_NAME_SIZE);
	find_build_id(dump, area_of(dump, module, index->constants), &build_id);
	ranges[0].image = op_kernel_map_create_image(map, OP_IMAGE_MODULE, name, build_id.hex);
	ranges[1].image = ranges[0].image;
	ranges[1].image_address = OP_MODULE_INIT_ADDRESS;
	ranges[0].since = ranges[1].since = since;
	return ranges[0].image && op_kernel_map_add(map, ranges[0]) &&
		op_kernel_map_add(map, ranges[1]) &&
		name_module(map->images, dump, op_dump_word(dump, module + index->kallsyms),
			    ranges);
}

static u64 next_module(const struct op_dump *dump, const struct op_crash_index *index, u64 module)
{
	return op_dump_word(dump, module + index->list) - index->list;
}

static bool is_module(const struct op_dump *dump, const struct op_crash_index *index, u64 address)
{
	return op_dump_word(dump, address + index->self) == address;
}

/*
 * The list has the newest first, and each load has begun an epoch. So a module with N before it has
 * been there for at least the last N epochs. Earlier, another may have had its addresses.
 */
static bool read_modules(struct op_kernel_map *map, const struct op_dump *dump,
			 const struct op_crash_index *index)
{
	u32 epoch = op_dump_u32(dump, index->epoch);
	u64 module = index->own_module;
	bool is_whole = true;

	/* Its head lies in the kernel itself. */
	for (u32 i = 0; i < MAX_MODULES && is_module(dump, index, module); i++)
		module = next_module(dump, index, module);
	for (u32 i = 0; is_whole && i < MAX_MODULES; i++) {
		module = next_module(dump, index, module);
		if (is_module(dump, index, module))
			is_whole = add_module(map, dump, index, module, epoch - MIN(i, epoch));
		else if (i)
			break;
	}
	return is_whole;
}

struct op_error *op_names_from_dump(struct op_kernel_map *map, const struct op_dump *dump,
				    const struct op_crash_index *index,
				    const struct op_image_row *known)
{
	map->kernel =
		op_kernel_map_create_image(map, OP_IMAGE_KERNEL, known->path, known->build_id);
	if (!map->kernel)
		return op_error_no_memory();
	map->kernel->row.identity = known->identity;
	if (!read_kernel(map, dump))
		return op_error_hint(
			op_error_new("the kernel's names cannot be read from %s", dump->path),
			"that needs CONFIG_KALLSYMS, and a dump with the kernel's own pages");
	return read_modules(map, dump, index) ? NULL : op_error_no_memory();
}
