// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/symbols/demangle.h"
#include "lib/symbols/symtab.h"

static const char *name_at(const struct op_symtab *symtab, u64 address)
{
	const struct op_symbol *symbol = op_symtab_find(symtab, address);

	return symbol ? op_symbol_name(symtab, symbol) : "";
}

Test(symtab, a_symbol_ends_with_its_size_or_its_section)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};

	op_symtab_add(&symtab, 0x100, 0x10, "sized", 0);
	op_symtab_add(&symtab, 0x200, 0x100, "last", OP_SYMBOL_OPEN_ENDED);
	op_symtab_sort(&symtab);
	cr_assert_str_eq(name_at(&symtab, 0xff), "");
	cr_assert_str_eq(name_at(&symtab, 0x10f), "sized");
	cr_assert_str_eq(name_at(&symtab, 0x110), "");
	cr_assert_str_eq(name_at(&symtab, 0x2ff), "last");
	cr_assert_str_eq(name_at(&symtab, 0x300), "");
	cr_assert_str_eq(name_at(&symtab, 1ULL << 40), "");
}

Test(symtab, of_several_names_the_programmers_wins)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};

	op_symtab_add(&symtab, 0x100, 0x10, "local", 0);
	op_symtab_add(&symtab, 0x100, 0x10, "__read", OP_SYMBOL_GLOBAL);
	op_symtab_add(&symtab, 0x100, 0x10, "read", OP_SYMBOL_GLOBAL | OP_SYMBOL_WEAK);
	op_symtab_add(&symtab, 0x108, 0x100, "label", OP_SYMBOL_OPEN_ENDED);
	op_symtab_sort(&symtab);
	cr_assert_str_eq(name_at(&symtab, 0x10c), "read");
}

static void expect_name(const char *symbol, enum op_demangling how, const char *wanted)
{
	_cleanup_free_ char *name = op_demangle(symbol, how);

	cr_assert_str_eq(name ?: symbol, wanted);
}

Test(names, cxx_and_rust_are_demangled)
{
	expect_name("_ZN3foo3barEi", OP_DEMANGLE_NORMAL, "foo::bar(int)");
	expect_name("_ZN3foo3barEi", OP_DEMANGLE_NONE, "_ZN3foo3barEi");
	expect_name("_Z1fRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", OP_DEMANGLE_SMART,
		    "f(string const&)");
	expect_name("_ZN4core3fmt5write17h0123456789abcdefE", OP_DEMANGLE_NORMAL,
		    "core::fmt::write");
	expect_name("_RNvCs1234_7mycrate3foo", OP_DEMANGLE_NORMAL, "mycrate::foo");
	expect_name("_Zebra", OP_DEMANGLE_NORMAL, "_Zebra");
}

Test(names, compiler_suffixes_are_no_part_of_the_stem)
{
	cr_assert_eq(op_name_stem_length("walk.isra.0.cold"), 4);
	cr_assert_eq(op_name_stem_length("walk.constprop.1"), 4);
	cr_assert_eq(op_name_stem_length("walk.cold"), 4);
	cr_assert_eq(op_name_stem_length("walk.partner"), 12);
}
