// SPDX-License-Identifier: GPL-2.0-or-later
#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#undef ARRAY_SIZE

#include "lib/base/text.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/plt.h"

/* No replacement is longer than what it replaces. */
static void shorten(char *name)
{
	static const char *const replacements[][2] = {
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
		{ "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		  "string" },
		{ "std::basic_ostream<char, std::char_traits<char> >", "ostream" },
		{ "std::basic_istream<char, std::char_traits<char> >", "istream" },
		{ "std::", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(replacements); i++) {
		size_t old = strlen(replacements[i][0]), new = strlen(replacements[i][1]);

		for (char *at = name; (at = strstr(at, replacements[i][0])); at += new) {
			memmove(at + new, at + old, strlen(at + old) + 1);
			memcpy(at, replacements[i][1], new);
		}
	}
}

char *op_demangle(const char *symbol, enum op_demangling how)
{
	_cleanup_free_ char *function = NULL, *plain = NULL;
	char *name;

	if (how == OP_DEMANGLE_NONE ||
	    !(op_starts_with(symbol, "_Z") || op_starts_with(symbol, "_R")))
		return NULL;
	if (op_ends_with(symbol, OP_PLT_SUFFIX)) {
		function = strndup(symbol, strlen(symbol) - strlen(OP_PLT_SUFFIX));
		plain = function ? op_demangle(function, how) : NULL;
		return plain ? op_format("%s" OP_PLT_SUFFIX, plain) : NULL;
	}
	name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	if (name && how == OP_DEMANGLE_SMART)
		shorten(name);
	return name;
}

size_t op_name_stem_length(const char *name)
{
	static const char *const marks[] = { ".isra", ".constprop", ".part",	   ".cold",
					     ".llvm", ".lto_priv",  ".localalias", " [clone " };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *at = strstr(name, marks[i]);

		if (at && (marks[i][0] == ' ' || strchr(".", at[strlen(marks[i])])))
			length = MIN(length, (size_t)(at - name));
	}
	return length;
}
