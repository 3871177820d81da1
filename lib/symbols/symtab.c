// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/symtab.h"

#define MAX_NAMES_SIZE (1U << 29)

void op_symtab_deinit(struct op_symtab *symtab)
{
	free(symtab->symbols.items);
	free(symtab->names.items);
	*symtab = (struct op_symtab){};
}

bool op_symtab_add(struct op_symtab *symtab, u64 address, u64 size, const char *name,
		   unsigned int flags)
{
	size_t offset = symtab->names.count, length = strlen(name) + 1;
	struct op_symbol symbol = { address, (u32)MIN(size, UINT32_MAX), offset, flags };
	char *copy =
		offset + length < MAX_NAMES_SIZE ? op_array_extend(&symtab->names, length) : NULL;

	if (!copy)
		return false;
	memcpy(copy, name, length);
	return op_array_push(&symtab->symbols, symbol);
}

/* Of several names for one address, the one that a programmer would have written comes first. */
static int compare_symbols(const void *left, const void *right, void *symtab)
{
	const struct op_symbol *a = left, *b = right;
	const char *a_name, *b_name;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	a_name = op_symbol_name(symtab, a);
	b_name = op_symbol_name(symtab, b);
	return COMPARE(a->flags & OP_SYMBOL_OPEN_ENDED, b->flags & OP_SYMBOL_OPEN_ENDED) ?:
		COMPARE(b->flags & OP_SYMBOL_GLOBAL, a->flags & OP_SYMBOL_GLOBAL)	 ?:
		COMPARE(strspn(a_name, "_"), strspn(b_name, "_"))			 ?:
		COMPARE(a->flags & OP_SYMBOL_WEAK, b->flags & OP_SYMBOL_WEAK)		 ?:
		COMPARE(a->name, b->name);
}

void op_symtab_sort(struct op_symtab *symtab)
{
	struct op_symbol *last = NULL;
	size_t kept = 0;

	op_array_sort(&symtab->symbols, compare_symbols, symtab);
	op_array_for_each(symbol, &symtab->symbols) {
		if (last && symbol->address - last->address < MAX(last->size, 1)) {
			bool is_label = (symbol->flags & ~last->flags) & OP_SYMBOL_OPEN_ENDED;

			if (symbol->address == last->address || is_label)
				continue;
			last->size = (u32)(symbol->address - last->address);
		}
		last = &symtab->symbols.items[kept++];
		*last = *symbol;
	}
	symtab->symbols.count = kept;
}

const struct op_symbol *op_symtab_find(const struct op_symtab *symtab, u64 address)
{
	const struct op_symbol *symbols = symtab->symbols.items;
	size_t low = op_array_rank(&symtab->symbols, address, address);
	return low && address - symbols[low - 1].address < symbols[low - 1].size ?
		&symbols[low - 1] :
		NULL;
}

bool op_symtab_is_sound(const struct op_symtab *symtab)
{
	if (symtab->names.count && symtab->names.items[symtab->names.count - 1])
		return false;
	op_array_for_each(symbol, &symtab->symbols) {
		if (symbol->name >= symtab->names.count)
			return false;
	}
	return true;
}
