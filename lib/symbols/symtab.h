/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions of one image, by address. A zeroed table is empty. */
#ifndef OP_SYMBOLS_SYMTAB_H
#define OP_SYMBOLS_SYMTAB_H

#include "lib/base/array.h"

enum op_symbol_flags {
	OP_SYMBOL_GLOBAL = 1, /* a program that is linked today can call it */
	OP_SYMBOL_WEAK = 2,
	/* Its size is not known, and is given as the distance to the end of its section. */
	OP_SYMBOL_OPEN_ENDED = 4,
};

struct op_symbol {
	u64 address;
	u32 size;
	u32 name : 29; /* offset in the table's names */
	u32 flags : 3;
};

struct op_symtab {
	OP_ARRAY(struct op_symbol) symbols;
	OP_ARRAY(char) names;
	bool is_of_kernel; /* of several names, the one that the kernel would print is kept */
};

void op_symtab_deinit(struct op_symtab *symtab);
/* Adds a symbol, and copies @name. Returns false without memory. */
bool op_symtab_add(struct op_symtab *symtab, u64 address, u64 size, const char *name,
		   unsigned int flags);
/* Call after the last add. Keeps the best name for each address, and removes overlaps. */
void op_symtab_sort(struct op_symtab *symtab);
/* Adds the symbols of @more to the sorted @symtab, and sorts it again. False without memory. */
bool op_symtab_merge(struct op_symtab *symtab, const struct op_symtab *more);
/* Returns the symbol that covers @address, or NULL. The table must be sorted. */
const struct op_symbol *op_symtab_find(const struct op_symtab *symtab, u64 address);
/* Whether every name lies within the table. Check this for a table from another process. */
bool op_symtab_is_sound(const struct op_symtab *symtab);

static inline const char *op_symbol_name(const struct op_symtab *symtab,
					 const struct op_symbol *symbol)
{
	return symtab->names.items + symbol->name;
}

#endif
